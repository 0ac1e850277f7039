// ONNX Runtime's profile, from its text to the times of nodes.
#include "fuzz/seeded.h"
#include "race/breakdown.h"
#include "runtimes/onnxruntime_profile.h"
#include "runtimes/recorded_profile.h"

namespace runoff {

std::vector<std::string> fuzz_seeds() {
  return {profile_text({kernel_record("r_nchwc", "Conv", 3, 2, "CUDA"), call_record(0, 9)}),
          profile_text({kernel_record("a\"\\", "Tanh", 2, 1), kernel_record("Add_2", "Add", 1, 5),
                        call_record(0, 9)})};
}

void fuzz(Bytes input) {
  static const Graph graph{.inputs = {{.name = "x"}},
                           .nodes = {{"Conv", {"x", "w"}, {"c"}, {}, "conv"},
                                     {"Relu", {"c"}, {"r"}},
                                     {"Add", {"r", "x"}, {"y"}}}};
  Recording recording = ort::read_profile(as_text(input), 0);
  for (const RecordedSample& sample : recording.samples) {
    require(sample.times_ns.size() == recording.steps.size());
  }
  ort::trace_steps(recording.steps, graph, graph);
  for (const NodeTime& node : break_down(recording, graph).nodes) {
    require(node.time_ms >= 0 && (node.fate == Fate::timed || node.time_ms == 0));
  }
}

}  // namespace runoff
