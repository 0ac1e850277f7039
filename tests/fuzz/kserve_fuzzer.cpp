// The bodies of KServe v2. A zero byte ends the JSON.
#include "formats/kserve.h"
#include "fuzz/seeded.h"

namespace runoff {
namespace {

std::string with_separator(kserve::Body body) {
  return body.json_bytes ? body.bytes.insert(*body.json_bytes, 1, '\0') : body.bytes;
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  const TensorSet tensors = {{"x", Tensor::of<double>(DType::float16, {2, 1}, {0.5, -1})},
                             {"y", Tensor::of<int>(DType::int64, {3}, {1, 2, 3})}};
  return {
      with_separator(kserve::encode_request(tensors, true)),
      with_separator(kserve::encode_request(tensors, false)),
      with_separator(kserve::encode_response("m", "7", {{tensors[0], true}, {tensors[1], false}})),
      R"({"id":"1","outputs":[{"name":"y","parameters":{"binary_data":true}}],
              "inputs":[{"data":[[NaN,1e-50],[3,4]],"name":"x","shape":[2,2],"datatype":"FP32"}]})"};
}

void fuzz(Bytes input) {
  std::string bytes(as_text(input));
  std::optional<size_t> json_bytes;
  if (const size_t end = bytes.find('\0'); end != std::string::npos) {
    json_bytes = end;
    bytes.erase(end, 1);
  }
  const TensorSet tensors = contains(bytes, "model_name")
                                ? kserve::decode_response({bytes, json_bytes})
                                : kserve::decode_request({bytes, json_bytes}).inputs;
  const kserve::Body again = kserve::encode_request(tensors, true);
  const TensorSet back = kserve::decode_request({again.bytes, again.json_bytes}).inputs;
  require(back.size() == tensors.size());
  for (size_t index = 0; index < back.size(); ++index) {
    read_all(tensors[index].tensor.clone());
    require(as_text(back[index].tensor.bytes()) == as_text(tensors[index].tensor.bytes()));
  }
}

}  // namespace runoff
