#include "engine/cpu/chain.h"

#include "engine/cpu/kernels.h"
#include "engine/cpu/strips.h"

namespace runoff::engine::cpu {
namespace {

struct Links {
  std::optional<Convolution> before;
  Convolution middle;
  std::optional<Convolution> after;

  // Of the images on either side of the middle.
  int64_t channels() const { return middle.groups * middle.channels; }
  int64_t rows() const { return middle.batch * middle.height.output; }
  // The work that two neighbouring tasks both do, in rows. The first link is about half of a row's.
  double repeated_rows() const {
    const auto stride = static_cast<double>(middle.height.stride);
    return before ? (static_cast<double>(middle.height.kernel) - stride) / stride / 2 : 0;
  }
};

class Chain {
 public:
  Chain(Links links, const Target& target)
      : links_(with_dense_bands(std::move(links))), strips_(links_.middle, target) {
    const Convolution& middle = links_.middle;
    // A band gives each dense weight enough pixels to pay for fetching it.
    constexpr int64_t least_pixels = 16 * tile_rows;
    band_rows_ = std::min(divide_up(least_pixels, middle.width.output), middle.height.output);
    if (links_.before) {
      before_ = prepare_direct_parts(*links_.before, target);
      kept_lines_ = (band_rows_ - 1) * middle.height.stride + middle.height.kernel;
      ring_floats_ = in_lines(kept_lines_ * middle.width.input * links_.channels());
    }
    if (links_.after) {
      after_ = prepare_direct_parts(*links_.after, target);
      band_floats_ = in_lines(band_rows_ * middle.width.output * links_.channels());
    }
    // Spare tasks let a thread that falls behind be helped, but each repeats some lines.
    constexpr int64_t least_task_rows = 24;
    constexpr int64_t most_rounds = 4;
    const int threads = target.pool.threads();
    const int64_t rounds = threads == 1 ? 1 : links_.rows() / threads / least_task_rows;
    tasks_ = std::min(threads * std::clamp<int64_t>(rounds, 1, most_rounds), links_.rows());
  }

  Routine routine() const {
    Routine result = strips_.routine();
    result.kernel = *this;
    result.method = "chain";
    for (const Routine& part : {before_.whole, after_.whole}) {
      result.scratch.shared_bytes += part.scratch.shared_bytes;
      result.scratch.thread_bytes =
          std::max(result.scratch.thread_bytes, part.scratch.thread_bytes);
      result.flops += part.flops;
      result.packed_bytes += part.packed_bytes;
    }
    result.scratch.thread_bytes += (ring_floats_ + band_floats_) * float_bytes;
    return result;
  }

  void operator()(const Buffers& buffers) const {
    const float* input = links_.before ? before_.stage(buffers) : buffers.input<float>(0);
    buffers.pool->run(tasks_, [&](int64_t task, int thread) {
      for_each_line(part_of(links_.rows(), tasks_, task), links_.middle.height.output,
                    [&](int64_t image, Range rows) {
                      run_rows({buffers, input, image, buffers.thread_scratch(thread)}, rows);
                    });
    });
  }

 private:
  // Scratch holds a ring of the middle's input lines, a band of its output, and then what the dense
  // convolutions need.
  struct Task {
    const Buffers& buffers;
    const float* input;
    int64_t image;
    float* scratch;
  };

  static int64_t in_lines(int64_t floats) {
    return round_up<int64_t>(floats, tensor_alignment / float_bytes);
  }

  static Links with_dense_bands(Links links) {
    if (links.before) {
      links.before->output_stride = links.middle.input_stride = links.channels();
    }
    if (links.after) {
      links.after->input_stride = links.middle.output_stride = links.channels();
    }
    return links;
  }

  static Epilogue into(float* output, const Convolution& link, const Task& task) {
    Epilogue epilogue = link.epilogue(task.buffers);
    epilogue.output = output;
    epilogue.residual = nullptr;
    epilogue.addend = nullptr;
    return epilogue;
  }

  float* spare_scratch(const Task& task) const {
    return task.scratch + ring_floats_ + band_floats_;
  }

  void fill_ring(const Task& task, Range lines) const {
    const Convolution& before = *links_.before;
    const int64_t width = before.width.output;
    for (int64_t line = lines.first; line < lines.last;) {
      const int64_t slot = line % kept_lines_;
      const int64_t count = std::min(lines.last - line, kept_lines_ - slot);
      const int64_t pixel = (task.image * before.height.output + line) * width;
      before_.compute(task.input, {pixel, pixel + count * width},
                      into(task.scratch + slot * width * links_.channels(), before, task),
                      spare_scratch(task));
      line += count;
    }
  }

  void run_rows(const Task& task, Range rows) const {
    const Convolution& middle = links_.middle;
    const float* source =
        links_.before ? task.scratch : task.input + task.image * middle.input_steps().image;
    const int64_t kept_lines = links_.before ? kept_lines_ : middle.height.input;
    float* band_memory = task.scratch + ring_floats_;
    int64_t ready_lines = 0;
    for (int64_t first = rows.first; first < rows.last; first += band_rows_) {
      const Range band{first, std::min(first + band_rows_, rows.last)};
      if (links_.before) {
        const Range lines = strips_.lines_for(band);
        fill_ring(task, {std::max(lines.first, ready_lines), lines.last});
        ready_lines = lines.last;
      }
      const int64_t pixel = (task.image * middle.height.output + first) * middle.width.output;
      if (links_.after) {
        strips_.convolve(source, kept_lines, band, into(band_memory, middle, task));
        after_.compute(band_memory, {0, band.size() * middle.width.output},
                       links_.after->epilogue(task.buffers).from(pixel, 0), spare_scratch(task));
      } else {
        strips_.convolve(source, kept_lines, band, middle.epilogue(task.buffers).from(pixel, 0));
      }
    }
  }

  Links links_;
  Strips strips_;
  DirectParts before_;
  DirectParts after_;
  int64_t band_rows_ = 0;
  int64_t kept_lines_ = 0;
  int64_t ring_floats_ = 0;
  int64_t band_floats_ = 0;
  int64_t tasks_ = 0;
};

Routine prepare(const Call& call, const Target& target) {
  std::vector<Convolution> stages;
  for (const Operation& stage : call.operation().stages) {
    stages.push_back(describe_convolution(call.of(stage)));
  }
  const size_t middle = stages[0].groups > 1 ? 0 : 1;
  return Chain({middle > 0 ? std::optional(stages[0]) : std::nullopt, stages[middle],
                middle + 1 < stages.size() ? std::optional(stages.back()) : std::nullopt},
               target)
      .routine();
}

// No pass comes later that would ask what it accepts.
const FastKernel chain{.prepare = prepare, .fused_axis = 1};

class Search {
 public:
  Search(const Program& program, const Target& target)
      : program_(program), target_(target), uses_(program.count_uses()) {}

  // The operations of the chain around this one, none of them before `earliest`. Only itself if no
  // chain pays.
  Range around(int64_t index, int64_t earliest) const {
    Range range{index, index + 1};
    const std::optional<Convolution> middle = convolution_at(index);
    if (!middle || !Strips::suit(*middle, target_.simd)) {
      return range;
    }
    Links links{.middle = *middle};
    if (const auto before = index > earliest ? convolution_at(index - 1) : std::nullopt;
        before && feeds_next(index - 1) && may_come_before(*before)) {
      links.before = before;
      --range.first;
    }
    if (const auto after = convolution_at(index + 1);
        after && feeds_next(index) && is_pointwise(*after)) {
      links.after = after;
      ++range.last;
    }
    return target_.always_chain || pays(links) ? range : Range{index, index + 1};
  }

 private:
  std::optional<Convolution> convolution_at(int64_t index) const {
    if (index >= std::ssize(program_.operations) ||
        program_.operations[index].fast != &convolution) {
      return std::nullopt;
    }
    return describe_convolution(Call(program_, program_.operations[index]));
  }

  // Only a chain's last link may have a residual.
  bool feeds_next(int64_t index) const {
    const Operation& operation = program_.operations[index];
    const ValueId output = operation.outputs[0];
    return program_.operations[index + 1].input(0) == output && uses_[output] == 1 &&
           operation.input(residual_slot) == no_value;
  }

  static bool is_pointwise(const Convolution& dense) {
    return dense.groups == 1 && dense.height.is_single() && dense.width.is_single();
  }

  bool may_come_before(const Convolution& dense) const {
    return dense.groups == 1 && winograd_tiles(dense, target_.simd).empty();
  }

  bool pays(const Links& links) const {
    const int threads = target_.pool.threads();
    const Convolution& middle = links.middle;
    // Separate steps do as well if the images stay in one core's L2 anyway. On several threads they
    // pass them from core to core.
    constexpr int64_t cached_bytes = int64_t{1} << 20U;
    const int64_t pixels =
        middle.batch * middle.height.input * middle.width.input + middle.pixels();
    if (threads == 1) {
      return pixels * links.channels() * float_bytes > cached_bytes;
    }
    // Whole rows must share out evenly, and the repeated lines must be few.
    constexpr double most_waste = 1.15;
    const double paid_rows = static_cast<double>(divide_up<int64_t>(links.rows(), threads)) +
                             links.repeated_rows() * (threads - 1) / threads;
    return paid_rows * threads <= most_waste * static_cast<double>(links.rows());
  }

  const Program& program_;
  const Target& target_;
  std::vector<int64_t> uses_;
};

Operation join(std::span<const Operation> stages) {
  Operation joined{.node = stages.back().node,
                   .inputs = std::vector(residual_slot + 1, no_value),
                   .outputs = stages.back().outputs,
                   .fast = &chain,
                   .stages = {stages.begin(), stages.end()}};
  joined.inputs[0] = stages.front().inputs[0];
  joined.inputs[residual_slot] = stages.back().input(residual_slot);
  return joined;
}

}  // namespace

void chain_convolutions(Program& program, const Target& target) {
  const Search search(program, target);
  const std::span<const Operation> all = program.operations;
  std::vector<Operation> result;
  int64_t earliest = 0;
  for (int64_t index = 0; index < std::ssize(all);) {
    const Range range = search.around(index, earliest);
    if (range.size() == 1) {
      result.push_back(all[index]);
    } else {
      result.resize(result.size() - (index - range.first));
      result.push_back(join(all.subspan(range.first, range.size())));
      earliest = range.last;
    }
    index = range.last;
  }
  program.operations = std::move(result);
}

}  // namespace runoff::engine::cpu
