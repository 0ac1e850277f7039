#include "engine/strided.h"

#include <algorithm>

namespace runoff::engine {
namespace {

void append_digit(Digits& digits, Digit next) {
  if (!digits.empty() && digits.back().stride == next.size * next.stride) {
    digits.back() = {digits.back().size * next.size, next.stride};
  } else if (next.size > 1) {
    digits.push_back(next);
  }
}

Digits join_digits(std::span<const Digits> axes) {
  Digits joined;
  for (const Digits& axis : axes) {
    for (const Digit digit : axis) {
      append_digit(joined, digit);
    }
  }
  return joined;
}

}  // namespace

Strided Strided::of(const Shape& shape, const Shape& strides, int64_t first) {
  Strided result{.first = first};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    append_digit(result.axes.emplace_back(), {shape[axis], strides[axis]});
  }
  return result;
}

std::optional<Strided> Strided::reshaped(const Shape& shape) const {
  Digits rest = join_digits(axes);
  Strided result{std::vector<Digits>(shape.size()), first};
  for (size_t axis = shape.size(); axis-- > 0;) {
    for (int64_t wanted = shape[axis]; wanted > 1;) {
      Digit& lowest = rest.back();
      const int64_t taken = std::min(wanted, lowest.size);
      if (wanted % taken != 0 || lowest.size % taken != 0) {
        return std::nullopt;
      }
      result.axes[axis].insert(result.axes[axis].begin(), {taken, lowest.stride});
      wanted /= taken;
      lowest = {lowest.size / taken, lowest.stride * taken};
      if (lowest.size == 1) {
        rest.pop_back();
      }
    }
  }
  return result;
}

std::optional<Stack> Strided::stack(size_t rank) const {
  Stack result{join_digits(std::span(axes).first(axes.size() - rank)), first};
  for (const Digits& axis : std::span(axes).last(rank)) {
    if (axis.size() > 1) {
      return std::nullopt;
    }
    result.strides.push_back(axis.empty() ? 1 : axis[0].stride);
  }
  return result;
}

Strided Strided::broadcast(const Shape& shape) const {
  Strided result = *this;
  result.axes.insert(result.axes.begin(), shape.size() - axes.size(), Digits());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (result.axes[axis].empty()) {
      append_digit(result.axes[axis], {shape[axis], 0});
    }
  }
  return result;
}

Strided Strided::inverse() const {
  struct Move {
    int64_t size, from, to;
  };
  std::vector<Move> moves;
  const Digits digits = join_digits(axes);
  int64_t stride = 1;
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
    moves.push_back({digit->size, digit->stride, stride});
    stride *= digit->size;
  }
  std::ranges::sort(moves, std::greater(), &Move::from);
  Strided result{{Digits()}};
  for (const Move& move : moves) {
    append_digit(result.axes[0], {move.size, move.to});
  }
  return result;
}

}  // namespace runoff::engine
