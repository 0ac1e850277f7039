// The least program that embeds the engine: one prediction of an MLP, and then its peak memory.
#include <runoff/runoff.hpp>

#include "peak_memory.h"

int main(int count, char** arguments) {
  if (count != 2) {
    std::fputs("usage: embedded_engine MLP.onnx\n", stderr);
    return 2;
  }
  const runoff::Session session(arguments[1], {"native,threads=1"});
  const int64_t width = session.inputs()[0].shape[1];
  const std::vector<float> values(width, 0.5F);
  const runoff::Outputs outputs = session.run({{values, {1, width}}});
  report_prediction(outputs.values()[0]);
}
