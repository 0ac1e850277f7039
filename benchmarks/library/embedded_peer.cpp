// The same as embedded_engine.cpp through the C interface of ONNX Runtime or OpenVINO.
#include "peak_memory.h"
#include "runtimes/runtime.h"

int main(int count, char** arguments) {
  using namespace runoff;
  if (count != 7) {
    std::fputs("usage: embedded_peer RUNTIME LIBRARY MLP.onnx INPUT WIDTH OUTPUT\n", stderr);
    return 2;
  }
  const auto open = std::string_view(arguments[1]) == "openvino" ? open_openvino : open_onnxruntime;
  const std::unique_ptr<Runtime> runtime = open(arguments[2]);
  const int64_t width = parse_integer(arguments[5]).value_or(0);
  const Tensor values = Tensor::of(DType::float32, {1, width}, std::vector(width, 0.5));
  runtime->load({.model = arguments[3],
                 .inputs = {{arguments[4], values.type()}},
                 .outputs = {arguments[6]}});
  const std::unique_ptr<Call> call = runtime->bind({{arguments[4], values}});
  call->run();
  report_prediction(call->outputs()[0].tensor.at<float>(0));
}
