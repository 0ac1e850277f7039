#include "conformance/test_data.h"

#include "engine/ops/narrow.h"
#include "formats/onnx_tensor.h"

namespace runoff::conformance {
namespace {

using engine::Datum;
using engine::Sequence;

// In both SequenceProto and OptionalProto.
constexpr uint32_t tensor_field = 3;
constexpr uint32_t sequence_field = 5;

Datum parse(protozero::data_view bytes, std::string_view kind) {
  if (kind == "tensor") {
    onnx::Storage storage;
    return onnx::parse_tensor(bytes, storage).second.load().clone();
  }
  Sequence tensors;
  for (onnx::Message message(bytes); message.next();) {
    if (message.tag() == tensor_field) {
      tensors.push_back(std::get<Tensor>(parse(message.get_view(), "tensor")));
    } else if (message.tag() == sequence_field) {
      return parse(message.get_view(), "sequence");
    } else {
      message.skip();
    }
  }
  if (kind == "sequence") {
    return tensors;
  }
  return tensors.empty() ? Datum() : tensors[0];
}

double value_at(const Tensor& tensor, int64_t index) {
  return is_plain(tensor.dtype())
             ? tensor.at<double>(index)
             : engine::ops::decode_narrow(tensor.dtype(), tensor.data<uint8_t>()[index]);
}

std::string tensor_difference(const Tensor& got, const Tensor& want) {
  if (got.type() != want.type()) {
    return text("{} is not {}", got.type().describe(), want.type().describe());
  }
  // ONNX's own bounds are 1e-7 and 1e-3. Where the true value of a Fourier transform is 0, the
  // expected one is rounding noise of 2e-7.
  constexpr double absolute = 5e-7;
  const double relative = want.dtype() == DType::bfloat16 ? 0x1p-6 : 1e-3;
  const bool is_whole = is_plain(want.dtype()) && !is_floating(want.dtype());
  for (int64_t index = 0; index < want.size(); ++index) {
    const double actual = value_at(got, index);
    const double expected = value_at(want, index);
    const bool is_near = std::isfinite(expected) &&
                         std::abs(actual - expected) <= absolute + relative * std::abs(expected);
    if (is_whole
            ? got.at<int64_t>(index) != want.at<int64_t>(index)
            : !is_near && actual != expected && !(std::isnan(actual) && std::isnan(expected))) {
      return text("element {} is {}, not {}", index, actual, expected);
    }
  }
  return "";
}

}  // namespace

std::vector<Datum> read_data(const Path& prefix, const std::vector<ValueInfo>& declared) {
  std::vector<Datum> data;
  for (const ValueInfo& value : declared) {
    const os::MappedFile file(text("{}_{}.pb", prefix.string(), data.size()));
    const std::string_view content = as_text(file.bytes());
    data.push_back(parse({content.data(), content.size()}, value.kind));
  }
  return data;
}

std::string difference(const Datum& got, const Datum& want) {
  if (got.index() != want.index()) {
    return "it is another kind of value";
  }
  if (const auto* tensor = std::get_if<Tensor>(&want)) {
    return tensor_difference(std::get<Tensor>(got), *tensor);
  }
  if (const auto* expected = std::get_if<Sequence>(&want)) {
    const auto& actual = std::get<Sequence>(got);
    if (actual.size() != expected->size()) {
      return text("the sequence has {} tensors, not {}", actual.size(), expected->size());
    }
    for (size_t index = 0; index < actual.size(); ++index) {
      if (std::string found = tensor_difference(actual[index], (*expected)[index]);
          !found.empty()) {
        return found;
      }
    }
  }
  return "";
}

}  // namespace runoff::conformance
