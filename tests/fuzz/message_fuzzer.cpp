// The worker protocol's messages. The first byte says which kind the rest is read as.
#include "fuzz/seeded.h"
#include "worker/messages.h"

namespace runoff {
namespace {

// Whatever is accepted is written as one line that reads back the same.
template <class T>
T read_stably(const Json& message) {
  T parsed = message.get<T>();
  const std::string line = serialise_message(parsed);
  require(!contains(line, "\n") && serialise_message(parse_message(line).get<T>()) == line);
  return parsed;
}

void read_tensor(TensorPlace place) {
  static const os::TemporaryFolder folder;
  static const PlacedSample stored =
      TensorWriter(folder.path() / "tensors").append({{"x", Tensor(DType::uint8, {4096})}});
  place.file = stored[0].file;
  read_all(TensorReader().read({place}).at(0).tensor);
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  return {
      R"(t{"name":"x\"\u00b5","dtype":"float32","shape":[2,3e0],"offset":4072})",
      R"(l{"model":"m","device":"cpu","precision":"fp32","threads":2,"optimize":true,
           "fixed_shapes":false,"options":{"k":"v"},"outputs":["y"],
           "inputs":[{"name":"x","dtype":"int8","shape":[1],"dimension_names":["n"]}]})",
      R"(e{"device":"cpu","precision":"bf16","threads":2,"flush_denormals":true,
           "settings":{"a":"b","c":[[1.5],{"d":null}]}})",
      R"(r{"first":0,"untimed":1,"batch":1,"group":1,"min_samples":1,"max_samples":9,"duration_ns":5})",
      R"(p{"steps":[{"name":"k","type":"Conv","nodes":["n"],"inserted":false,"device":"CPU"}],
           "samples":[{"calls":2,"call_ns":9,"times_ns":[5],"starts_ns":[1]}]})",
      R"(d{"devices":{"cpu":{"TopK":1},"CUDA":{"Conv":2e1}}})",
      R"(s{"untimed_ns":1,"samples_ns":[2,3.0,1e99],"overhead_ns":4})"};
}

void fuzz(Bytes input) {
  if (input.empty()) {
    return;
  }
  const Json message = parse_message(std::string(as_text(input).substr(1)));
  try {
    switch (as_text(input)[0]) {
      case 't':
        read_tensor(read_stably<TensorPlace>(message));
        break;
      case 'l':
        read_stably<LoadOptions>(message);
        break;
      case 'e':
        read_stably<InEffect>(message);
        break;
      case 'r':
        read_stably<SliceRequest>(message);
        break;
      case 'p':
        read_stably<Recording>(message);
        break;
      case 'd':
        read_stably<Placement>(message);
        break;
      default:
        read_stably<SliceTimes>(message);
    }
  } catch (const Json::exception& error) {
    throw Error(error.what());
  }
}

}  // namespace runoff
