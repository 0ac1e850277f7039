// Fourier transforms, and the windows and filters that go with them.
#include <complex>
#include <numbers>

#include "engine/action.h"
#include "engine/ops/numeric.h"

namespace runoff::engine::ops {
namespace {

using Complex = std::complex<double>;

// Cooley and Tukey's, for any length. It takes time for the length times the sum of its factors.
struct Fourier {
  int64_t length;
  // The roots of unity, and room for the outputs of one butterfly.
  Complex* roots;
  Complex* spare;

  void transform(const Complex* input, int64_t count, Complex* output) const {
    if (count == 1) {
      *output = *input;
      return;
    }
    int64_t radix = 2;
    while (count % radix != 0) {
      radix = radix * radix > count ? count : radix + 1;
    }
    const int64_t part = count / radix;
    const int64_t stride = length / count;
    for (int64_t phase = 0; phase < radix; ++phase) {
      transform(input + phase * stride, part, output + phase * part);
    }
    for (int64_t first = 0; first < part; ++first) {
      for (int64_t branch = 0; branch < radix; ++branch) {
        Complex sum = 0;
        for (int64_t phase = 0, turn = 0; phase < radix; ++phase) {
          sum += output[first + phase * part] * roots[turn * stride];
          turn = (turn + first + branch * part) % count;
        }
        spare[branch] = sum;
      }
      for (int64_t branch = 0; branch < radix; ++branch) {
        output[first + branch * part] = spare[branch];
      }
    }
  }
};

struct Transformation {
  // In numbers, which have one or two parts.
  AxisSplit lines;
  int64_t input_parts;
  int64_t length;
  bool is_inverse;
  // From half a spectrum to real numbers.
  bool restores_real;
  int64_t kept;

  template <class T>
  void read(const T* line, Complex* signal) const {
    std::fill_n(signal, length, 0);
    for (int64_t index = 0; index < std::min(lines.size, restores_real ? length / 2 + 1 : length);
         ++index) {
      const T* number = line + index * lines.inner * input_parts;
      const Complex value(number[0], input_parts == 2 ? number[1] : 0);
      if (restores_real) {
        signal[(length - index) % length] = std::conj(value);
      }
      signal[index] = value;
    }
  }

  template <class T>
  void run(const Buffers& buffers) const {
    auto* signal = buffers.shared_scratch<Complex>();
    Complex* spectrum = signal + length;
    const Fourier fourier{length, signal + 2 * length, signal + 3 * length};
    const auto size = static_cast<double>(length);
    for (int64_t index = 0; index < length; ++index) {
      fourier.roots[index] = std::polar(
          1.0, (is_inverse ? 2 : -2) * std::numbers::pi * static_cast<double>(index) / size);
    }
    const int64_t parts = restores_real ? 1 : 2;
    for (int64_t line = 0; line < lines.outer * lines.inner; ++line) {
      const int64_t block = line / lines.inner;
      const int64_t column = line % lines.inner;
      read(buffers.input<T>(0) + (block * lines.size * lines.inner + column) * input_parts, signal);
      fourier.transform(signal, length, spectrum);
      for (int64_t index = 0; index < kept; ++index) {
        const Complex value = is_inverse ? spectrum[index] / size : spectrum[index];
        const std::array both{static_cast<T>(value.real()), static_cast<T>(value.imag())};
        std::copy_n(both.begin(), parts,
                    buffers.output<T>() + ((block * kept + index) * lines.inner + column) * parts);
      }
    }
  }
};

int64_t positive_input(const Call& call, size_t slot) {
  const auto value = call.known_number(slot).at<int64_t>(0);
  if (value < 1 || value > max_elements) {
    throw InputError("input {} is {}, which is not from 1 to 2^40", slot, value);
  }
  return value;
}

Binding dft(const Call& call) {
  Shape shape = call.shape(0);
  constexpr int64_t axis_becomes_input = 20;
  const int64_t listed = call.opset() < axis_becomes_input ? call.integer("axis", 1)
                         : call.has(2)                     ? call.known_number(2).at<int64_t>(0)
                                                           : -2;
  const size_t axis = resolve_axis(listed, shape.size());
  const int64_t parts = shape.back();
  shape.pop_back();
  if (axis == shape.size() || (parts != 1 && parts != 2)) {
    throw InputError("the last axis must hold the one or two parts of each number");
  }
  const bool is_inverse = call.flag("inverse");
  const bool is_onesided = call.flag("onesided");
  const bool restores_real = is_inverse && is_onesided;
  const int64_t length = call.has(1)     ? positive_input(call, 1)
                         : restores_real ? 2 * (shape[axis] - 1)
                                         : shape[axis];
  if (length < 1) {
    throw InputError("the signal is empty");
  }
  const Transformation job{split_at(shape, axis),
                           parts,
                           length,
                           is_inverse,
                           restores_real,
                           is_onesided && !is_inverse ? length / 2 + 1 : length};
  shape[axis] = job.kept;
  shape.push_back(restores_real ? 1 : 2);
  return {
      .outputs = {{call.dtype(0), shape}},
      .kernel = for_floating(
          call.dtype(0), [&]<class T>(T) { return std::bind_front(&Transformation::run<T>, job); }),
      .scratch_bytes = 4 * length * sizeof(Complex)};
}

Ids stft(const Call& call, Builder& builder) {
  Shape signal = call.shape(0);
  // PyTorch leaves out the axis of a real number's one part.
  if (signal.size() != 2) {
    call.require_rank(0, 3);
  }
  signal.resize(3, 1);
  const int64_t step = positive_input(call, 1);
  const int64_t length = call.has(3)   ? positive_input(call, 3)
                         : call.has(2) ? element_count(call.shape(2))
                                       : signal[1];
  if (length > signal[1]) {
    throw InputError("a frame of {} does not fit a signal of {}", length, signal[1]);
  }
  const Shape shape{signal[0], (signal[1] - length) / step + 1, length, signal[2]};
  const Shape strides{signal[1] * signal[2], std::min(step, signal[1]) * signal[2], signal[2], 1};
  ValueId frames = builder.emit("Restride", {call.id(0)}, {{"shape", shape}, {"strides", strides}});
  if (call.has(2)) {
    frames = builder.emit("Mul", {frames, builder.reshape(call.id(2), {length, 1})});
  }
  return {builder.emit("DFT", {frames}, {{"onesided", call.integer("onesided", 1)}})};
}

// A sum of cosines: of no period, of one, and of two.
Ids cosine_window(const Call& call, Builder& builder) {
  std::array<double, 3> factors{0.5, -0.5, 0};
  constexpr int64_t first_with_factors = 29;
  if (call.operation().is("BlackmanWindow")) {
    factors = {0.42, -0.5, 0.08};
  } else if (call.operation().is("HammingWindow")) {
    factors = call.opset() < first_with_factors
                  ? std::array{25.0 / 46, -21.0 / 46, 0.0}
                  : std::array{call.real("alpha", 0.54F), -call.real("beta", 0.46F), 0.0};
  }
  const int64_t size = positive_input(call, 0);
  const auto period = static_cast<double>(call.integer("periodic", 1) != 0 ? size : size - 1);
  const ValueId places = builder.cast(builder.counting(size), DType::float64);
  ValueId sum = builder.scalar(factors[0], DType::float64);
  for (const int periods : {1, 2}) {
    const ValueId wave = builder.emit(
        "Cos", {builder.with_number("Mul", places, 2 * std::numbers::pi * periods / period)});
    sum = builder.emit("Add", {sum, builder.with_number("Mul", wave, factors[periods])});
  }
  return {builder.cast(sum, dtype_attribute(call.node(), "output_datatype", DType::float32))};
}

// Triangles between whole bins that are evenly spaced on the mel scale, as ONNX defines them.
Data mel_weight_matrix(Action& action) {
  const auto number = [&](size_t slot) { return single(action.tensor(slot)).at<double>(0); };
  const auto bands = convert<int64_t>(number(0));
  const int64_t bins = convert<int64_t>(number(1)) / 2 + 1;
  Tensor weights = action.make({DType::float64, {bins, bands}});
  constexpr double corner_hz = 700;
  const double lowest = std::log1p(number(3) / corner_hz);
  const double step = (std::log1p(number(4) / corner_hz) - lowest) / static_cast<double>(bands + 2);
  const auto edge = [&](int64_t index) {
    const double hz = corner_hz * std::expm1(lowest + step * static_cast<double>(index));
    return std::floor((number(1) + 1) * hz / number(2));
  };
  for (int64_t band = 0; band < bands; ++band) {
    const double low = edge(band);
    const double peak = edge(band + 1);
    const double high = edge(band + 2);
    for (int64_t bin = 0; bin < bins; ++bin) {
      const auto at = static_cast<double>(bin);
      const double height = at == peak  ? 1
                            : at < peak ? (at - low) / (peak - low)
                                        : (high - at) / (high - peak);
      weights.data<double>()[bin * bands + band] = std::max(height, 0.0);
    }
  }
  return {weights.cast(dtype_attribute(action.node(), "output_datatype", DType::float32))};
}

}  // namespace

Operators signal_operators() {
  return {
      {"BlackmanWindow", 17, 1, cosine_window, {.decisive = {0}}},
      {"DFT", 17, 3, dft, {.decisive = {1, 2}}},
      {"HammingWindow", 17, 1, cosine_window, {.decisive = {0}}},
      {"HannWindow", 17, 1, cosine_window, {.decisive = {0}}},
      {"MelWeightMatrix", 17, 5, mel_weight_matrix},
      {"STFT", 17, 4, stft, {.decisive = {1, 3}}},
  };
}

}  // namespace runoff::engine::ops
