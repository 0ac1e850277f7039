// Prints the median time of each part of a step of training.
//   training_profile DATA [OPTION=VALUE...], with the options of `runoff train`.
#include <algorithm>
#include <cstdio>

#include "engine/gradients/trainer.h"
#include "formats/onnx.h"
#include "training/recipe.h"

namespace runoff::training {
namespace {

void profile(const std::vector<std::string>& arguments) {
  TrainOptions options{.data = arguments.at(1), .threads = 1};
  for (const std::string& setting : std::span(arguments).subspan(2)) {
    set_option(options, split(setting, '=').at(0), split(setting, '=').at(1));
  }
  Progress quiet;
  const Model base = options.base.empty() ? Model() : read_onnx(options.base);
  Examples examples = read_examples(options, options.base.empty() ? nullptr : &base, quiet);
  const Split parts = split_examples(examples, options);
  const Design design = options.base.empty() ? design_network(examples, parts, options)
                                             : design_from(base, examples, parts, options, quiet);
  engine::Trainer trainer(make_recipe(design, examples, parts, options).lesson,
                          {.threads = options.threads.value_or(1)});
  constexpr size_t repeats = 15;
  trainer.run(2);
  std::vector<std::vector<engine::StepProfile>> runs(repeats);
  std::ranges::generate(runs, [&] { return trainer.profile(); });
  std::map<std::string, double> by_method;
  for (size_t index = 0; index < runs[0].size(); ++index) {
    std::vector<double> times_s;
    std::ranges::transform(runs, std::back_inserter(times_s),
                           [&](const auto& run) { return run[index].time_s; });
    std::ranges::sort(times_s);
    const double time_s = times_s[repeats / 2];
    const engine::StepProfile& step = runs[0][index];
    by_method[step.method] += time_s;
    by_method["total"] += time_s;
    std::puts(text("{:<36} {:<16} {:<16} {:>9.1f} us {:>5.0f} GFLOP/s", one_line(step.node, 36),
                   step.method, shape_text(step.output.shape), time_s * 1e6,
                   step.flops / time_s / 1e9)
                  .c_str());
  }
  for (const auto& [method, time_s] : by_method) {
    std::puts(text("{:<16} {:>10.1f} us", method, time_s * 1e6).c_str());
  }
}

}  // namespace
}  // namespace runoff::training

int main(int count, char** arguments) {
  try {
    runoff::training::profile({arguments, arguments + count});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
