// Runs ONNX's node tests on the engine, and prints a line for each: its name, then pass, refused,
// random, wrong or error, and then why. With --operators it prints the table in docs/operators.md.
// With --cuda after the folder, it runs them on the first GPU.
#include <iostream>
#include <set>

#include "conformance/test_data.h"
#include "engine/cuda/cuda.h"
#include "engine/engine.h"
#include "engine/operator.h"
#include "formats/onnx.h"

namespace runoff::conformance {
namespace {

bool draws_at_random(const Model& model) {
  return std::ranges::any_of(model.graph.nodes,
                             [](const Node& node) { return node.op_type.starts_with("Random"); });
}

std::string run_case(const Path& folder, const engine::Options& options) {
  const Model model = read_onnx(folder / "model.onnx");
  engine::Engine engine(model, options);
  int sets = 0;
  for (; std::filesystem::exists(folder / text("test_data_set_{}", sets)); ++sets) {
    const Path set = folder / text("test_data_set_{}", sets);
    const auto got = engine.evaluate(read_data(set / "input", model.graph.inputs));
    const auto want = read_data(set / "output", model.graph.outputs);
    for (size_t slot = 0; slot < want.size(); ++slot) {
      if (const std::string found = difference(got.at(slot), want[slot]); !found.empty()) {
        if (draws_at_random(model) &&
            std::get<Tensor>(got[slot]).type() == std::get<Tensor>(want[slot]).type()) {
          return "random\tthe expected values are one draw of NumPy's generator";
        }
        return text("wrong\toutput {}: {}", slot, found);
      }
    }
  }
  return sets == 0 ? "error\tit has no data" : "pass\t";
}

// On the reference kernels, and on the fast ones of every instruction set.
std::string outcome_of(const Path& folder, const engine::Options& gpu) {
  try {
    if (gpu.device) {
      return run_case(folder, gpu);
    }
    std::string outcome = run_case(folder, {.reference_only = true});
    for (const std::string& name : engine::instruction_sets()) {
      if (outcome.starts_with("pass")) {
        outcome = run_case(folder, {.instruction_set = name});
        outcome += outcome.starts_with("pass") ? "" : ", on " + name;
      }
    }
    return outcome;
  } catch (const UnsupportedError& error) {
    return text("refused\t{}", error.what());
  } catch (const Error& error) {
    return text("error\t{}", error.what());
  }
}

void print_operators() {
  std::cout << "| Operator | From opset | Refuses |\n|---|--:|---|\n";
  for (const engine::Operator* definition : engine::list_operators()) {
    std::cout << text("| {} | {} | {} |\n", definition->name, definition->first_opset,
                      definition->traits.refuses);
  }
}

}  // namespace
}  // namespace runoff::conformance

int main(int count, char** arguments) {
  using namespace runoff::conformance;
  const bool is_on_gpu = count == 3 && std::string_view(arguments[2]) == "--cuda";
  if (count != 2 && !is_on_gpu) {
    std::cerr << "usage: onnx_conformance FOLDER [--cuda] | --operators\n";
    return 2;
  }
  if (std::string_view(arguments[1]) == "--operators") {
    print_operators();
    return 0;
  }
  const runoff::engine::Options gpu{
      .device = is_on_gpu ? runoff::engine::cuda::open_gpu({.uses_libraries = false}) : nullptr};
  const std::filesystem::directory_iterator entries(arguments[1]);
  for (const runoff::Path& folder : std::set<runoff::Path>(begin(entries), end(entries))) {
    // The name comes first, so that a crash shows its case.
    std::cout << folder.filename().string() << '\t' << std::flush;
    std::cout << outcome_of(folder, gpu) << '\n';
  }
  return 0;
}
