#include "race/capacity/capacity.h"

#include <set>

#include "cli/commands.h"
#include "cli/common.h"
#include "race/verdict.h"
#include "race/warmup.h"

namespace runoff::cli {
namespace {

constexpr int64_t max_batch = 65536;
constexpr size_t max_list_length = 16;
constexpr double least_rate = 0.01;
constexpr double max_rate = 1e7;

constexpr const char* examples = R"(
  runoff capacity model.onnx
  runoff capacity model.onnx --batch 1,8 --concurrency 1,4 --threads 4
  runoff capacity model.onnx --rate 10 --arrivals even        a camera
  runoff capacity model.onnx --batch 1 --require p99:50ms     the highest rate that holds
  runoff capacity timm:resnet18.a1_in1k -r torch,via=http -r onnxruntime --rate 20)";

template <class Integer>
std::vector<Integer> parse_list(const char* option, const std::string& typed, int64_t most) {
  std::set<Integer> numbers;
  for (const std::string& part : split(typed, ',')) {
    const int64_t number = parse_integer(trim(part)).value_or(0);
    numbers.insert(static_cast<Integer>(number));
    if (number < 1 || number > most || numbers.size() > max_list_length) {
      throw InputError("{} takes up to {} whole numbers from 1 to {}, such as 1,2,4; not \"{}\"",
                       option, max_list_length, most, one_line(typed, 60));
    }
  }
  return {numbers.begin(), numbers.end()};
}

void add_load_options(Options& options, RaceOptions& race, LoadSettings& load) {
  options.section("Load");
  options.add({"--batch", "LIST", "Items in a request (default 1,4,16; with --rate, the model's)"},
              [&](const std::string& typed) {
                load.batches = parse_list<int64_t>("--batch", typed, max_batch);
              });
  options.add({"--concurrency", "LIST", "Requests under way at once (default 1,2,4)"},
              [&](const std::string& typed) {
                load.concurrency = parse_list<int>("--concurrency", typed, max_callers);
              });
  options.add_positive({"--rate", "N", "Send N requests a second, answered or not"}, max_rate,
                       [&](double rate) {
                         if (rate < least_rate) {
                           throw InputError("--rate takes {} or more", least_rate);
                         }
                         load.rate = rate;
                       });
  options.add({"--arrivals", "poisson|even", "How those requests are spaced (default poisson)"},
              [&](const std::string& name) {
                if (name != "poisson" && name != "even") {
                  throw InputError("--arrivals takes poisson or even, not \"{}\"", name);
                }
                load.arrivals = name == "even" ? Arrivals::even : Arrivals::poisson;
              });
  options.add_duration({"--request-timeout", "TIME", "A later answer is a miss (default 10s)"},
                       [&](double time_ms) { load.timeout_ms = time_ms; });
  options.add_positive({"--time", "SECONDS",
                        text("The budget for the load (default {:g}; {:g} to search for a rate)",
                             default_sweep_budget_s, default_search_budget_s)},
                       max_budget_s, [&](double seconds) { race.budget_s = seconds; });
  options.add_integer({"--runs", "N", "Exactly N requests in each trial, with no finals"}, 1,
                      max_driven_requests, [&](int64_t count) { race.runs = count; });
  options.add_integer({"--warmup", "N", "Exactly N warm-up calls for each instance"}, 0,
                      max_samples_per_slice, [&](int64_t calls) { race.warmup = calls; });
}

Action define(Options& options) {
  const auto command = std::make_shared<RaceCommand>();
  const auto load = std::make_shared<LoadSettings>();
  command->add_options(options);
  command->reports.add_option(options);
  add_load_options(options, command->race, *load);
  add_verdict_options(options, command->race);
  command->job = [load](const RaceOptions& race, Progress& progress) {
    return run_capacity(race, *load, progress);
  };
  return [command, load](const std::vector<std::string>& arguments) {
    if (load->timeout_ms == 0) {
      throw InputError("--request-timeout takes a time above 0, such as 500ms");
    }
    return has_failed(command->run(arguments)) ? exit_check_failed : exit_done;
  };
}

}  // namespace

Command capacity_command() {
  return {"capacity", "Throughput and tails over batch size, concurrency and request rate",
          examples, define};
}

}  // namespace runoff::cli
