// The bodies of KServe v2's `infer` over HTTP, as JSON and with the binary tensor extension.
// Decoding throws InputError, in words for whoever sent the body.
#pragma once

#include <optional>

#include "base/tensor.h"

namespace runoff::kserve {

// The header that gives the length of the JSON, where raw tensors follow it.
inline constexpr const char* json_length_header = "inference-header-content-length";
inline constexpr const char* binary_extension = "binary_tensor_data";

// Of the JSON without its tensors' values. Their lists nest up to max_rank deeper.
inline constexpr size_t max_description_bytes = size_t{1} << 20U;
inline constexpr int max_depth = 32;

// "FP32". Empty for a type that the protocol lacks.
std::string_view datatype_name(DType dtype);

struct Body {
  std::string bytes;
  // Nothing if it is all JSON.
  std::optional<size_t> json_bytes;
};

struct BodyView {
  std::string_view bytes;
  std::optional<size_t> json_bytes;
};

// From the header's value, which is empty if it was not sent.
BodyView view_body(std::string_view bytes, const std::string& json_length);

struct WantedOutput {
  std::string name;
  bool binary = false;
};

struct Request {
  std::optional<std::string> id;
  // Binary ones are views of the body, and need not be aligned: read them only as bytes.
  TensorSet inputs;
  // Empty for all, which are then binary as the next field says.
  std::vector<WantedOutput> outputs;
  bool binary_outputs = false;
};

struct Output {
  NamedTensor value;
  bool binary = false;
};

// It asks for all outputs, in the same encoding.
Body encode_request(const TensorSet& inputs, bool binary);
Request decode_request(BodyView body);

Body encode_response(const std::string& model, const std::optional<std::string>& id,
                     const std::vector<Output>& outputs);
// The tensors are copies. Outputs of text are left out.
TensorSet decode_response(BodyView body);

// {"error": MESSAGE}
std::string encode_error(const std::string& message);

}  // namespace runoff::kserve
