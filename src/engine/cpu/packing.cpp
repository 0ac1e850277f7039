#include "engine/cpu/packing.h"

#include <array>
#include <cmath>
#include <cstring>

namespace runoff::engine::cpu {
namespace {

void pair_rows(float* panel, int64_t depth, int64_t width) {
  std::array<float, 2 * max_panel_columns> rows;
  for (float* pair = panel; pair < panel + depth * width; pair += 2 * width) {
    std::copy_n(pair, 2 * width, rows.begin());
    for (int64_t column = 0; column < width; ++column) {
      pair[2 * column] = rows[column];
      pair[2 * column + 1] = rows[width + column];
    }
  }
}

}  // namespace

Panels::Panels(const Convolution& convolution, int64_t rows, const Target& target)
    : lanes_(target.simd.lanes),
      most_paired_vectors_(convolution.channels % 2 == 0 ? target.simd.most_paired_vectors : 0),
      groups_(convolution.groups),
      filters_(convolution.filters),
      padded_filters_(round_up(filters_, target.simd.lanes)) {
  const int64_t lanes = target.simd.lanes;
  int64_t widest = target.simd.panel_columns;
  const int64_t row_tiles = divide_up(rows, tile_rows);
  // Below two vectors, the sums no longer cover the FMA's latency.
  if (widest > 2 * lanes && !convolution.is_matrix &&
      row_tiles * groups_ * divide_up(filters_, widest) < target.pool.threads()) {
    widest /= 2;
  }
  width_ = round_up(divide_up(filters_, divide_up(filters_, widest)), lanes);
  in_group_ = divide_up(filters_, width_);
}

Panels::Panel Panels::operator[](int64_t index) const {
  const int64_t group = groups_ == 1 ? 0 : index / in_group_;
  const int64_t first = (index - group * in_group_) * width_;
  const int64_t count = std::min(width_, filters_ - first);
  const int64_t paired_vectors = divide_up(2 * count, lanes_);
  return {group,
          {group * filters_ + first, group * filters_ + first + count},
          std::min(width_, padded_filters_ - first),
          group * padded_filters_ + first,
          paired_vectors <= most_paired_vectors_ ? paired_vectors : 0};
}

int64_t Panels::paid_columns() const {
  const int64_t paired_vectors = (*this)[0].paired_vectors;
  return paired_vectors == 0 ? width_ : paired_vectors * lanes_ / 2;
}

FilterReader::FilterReader(const Convolution& convolution)
    : filters_(convolution.weights), taps_(convolution.taps()), bytes_(filters_.source->raw) {
  filters_.source->require_unchanged();
  if (bytes_.size() != filters_.source->type.byte_size()) {
    decoded_ = filters_.source->load();
    bytes_ = decoded_.bytes();
  }
}

void FilterReader::read(const Panels::Panel& panel, Range channels, float* target,
                        int64_t tap_stride) const {
  // Filters often lie a multiple of 4 KiB apart, and L1 holds eight such lines at once.
  constexpr int64_t together = 8;
  const int64_t filter_bytes = filters_.filter_stride * float_bytes;
  for (int64_t column = 0; column < panel.width; column += together) {
    const int64_t first = std::min(panel.filters.first + column, panel.filters.last - 1);
    const int64_t count = std::clamp<int64_t>(panel.filters.size() - column, 0, together);
    const int64_t padded = std::min(together, panel.width - column);
    const float* scale = filters_.scale.data() + first;
    for (int64_t channel = channels.first; channel < channels.last; ++channel) {
      for (int64_t tap = 0; tap < taps_; ++tap) {
        const int64_t element =
            filters_.offset + channel * filters_.channel_stride + tap * filters_.tap_stride;
        const std::byte* source = bytes_.data() + first * filter_bytes + element * float_bytes;
        float* row = target + tap * tap_stride + (channel - channels.first) * panel.width + column;
        // The file's floats may be unaligned.
        float values[together] = {};
        const auto gather = [&](int64_t filters) {
          for (int64_t index = 0; index < filters; ++index) {
            std::memcpy(&values[index], source + index * filter_bytes, sizeof(float));
            values[index] *= scale[index];
          }
        };
        if (count == together) {
          gather(together);
          std::copy_n(values, together, row);
        } else {
          gather(count);
          std::copy_n(values, padded, row);
        }
      }
    }
  }
}

bool FilterReader::only_count() const {
  float first = 0;
  bool whole = true;
  bool alike = true;
  for (size_t at = 0; at < bytes_.size() && (whole || alike); at += sizeof(float)) {
    float weight = 0;
    std::memcpy(&weight, bytes_.data() + at, sizeof(float));
    first = first == 0 ? weight : first;
    whole = whole && weight == std::trunc(weight);
    alike = alike && (weight == first || weight == 0);
  }
  return whole || alike;
}

void FilterReader::release(Range filters) const {
  const size_t filter_bytes = filters_.filter_stride * sizeof(float);
  const Bytes raw = filters_.source->raw;
  if (filter_bytes * filters_.scale.size() == raw.size()) {
    filters_.source->release(
        raw.subspan(filters.first * filter_bytes, filters.size() * filter_bytes));
  }
}

void FilterReader::release_all() const {
  filters_.source->release(filters_.source->raw);
}

std::shared_ptr<const PackedWeights> pack_panels(const Convolution& convolution,
                                                 const Panels& panels, int64_t depth,
                                                 int64_t method, const Target& target,
                                                 const PanelPacker& pack) {
  const Filters& filters = convolution.weights;
  const std::vector<int64_t> form{method,
                                  panels.widest(),
                                  convolution.groups,
                                  convolution.channels,
                                  depth,
                                  convolution.height.kernel,
                                  convolution.width.kernel,
                                  filters.filter_stride,
                                  filters.channel_stride,
                                  filters.tap_stride,
                                  filters.offset};
  const int64_t count = panels.total_width() * depth;
  return target.weights.get(filters.source, form, filters.scale, count, [&](float* packed) {
    const FilterReader reader(convolution);
    // Each part's pages go back as soon as it is packed, so the file adds little to peak memory.
    constexpr int64_t part_bytes = int64_t{2} << 20U;
    const auto source_bytes = static_cast<int64_t>(filters.source->type.byte_size());
    const int64_t parts = std::min(
        panels.count(), round_up(divide_up(source_bytes, part_bytes), target.pool.threads()));
    target.pool.run(parts, [&](int64_t part, int) {
      const Range range = part_of(panels.count(), parts, part);
      for (int64_t index = range.first; index < range.last; ++index) {
        const Panels::Panel panel = panels[index];
        pack(reader, panel, packed + panel.start * depth);
        if (panel.paired_vectors > 0) {
          pair_rows(packed + panel.start * depth, depth, panel.width);
        }
      }
      if (source_bytes > part_bytes) {
        reader.release({panels[range.first].filters.first, panels[range.last - 1].filters.last});
      }
    });
    reader.release_all();
  });
}

}  // namespace runoff::engine::cpu
