// The functions of runoff.h that train. Only the whole library has them.
#include "api/boundary.h"
#include "report/formats/formats.h"
#include "report/training_page.h"
#include "training/train.h"

struct runoff_report {
  std::string json;
  std::string html;
};

namespace runoff::api {
namespace {

class Listener : public Progress {
 public:
  explicit Listener(const runoff_training& training) : training_(training) {}

  void step(const std::string& what, std::optional<double> left_s) override {
    if (training_.progress != nullptr &&
        training_.progress(training_.context, what.c_str(), left_s.value_or(-1)) != 0) {
      throw Interrupted();
    }
  }

 private:
  const runoff_training& training_;
};

training::TrainOptions options_of(const runoff_training& given) {
  if (given.size != sizeof(runoff_training)) {
    throw InputError(
        "the request is not that of runoff {}; start from RUNOFF_DEFAULT_TRAINING, or "
        "link a later release",
        RUNOFF_VERSION);
  }
  training::TrainOptions options{.output = &required(given.output, "the output")};
  if (given.data != nullptr) {
    options.data = given.data;
  } else {
    options.inputs = view_of(required(given.x, "the data, and x too,"), "x");
    options.targets = view_of(required(given.y, "y"), "y");
  }
  for (size_t index = 0; index < given.option_count; ++index) {
    const runoff_pair& option = (&required(given.options, "the list of options"))[index];
    set_option(options, &required(option.name, "an option's name"),
               &required(option.value, "an option's value"));
  }
  return options;
}

}  // namespace
}  // namespace runoff::api

runoff_status runoff_train(const runoff_training* training, runoff_report** report) {
  using namespace runoff;
  return api::hand_over(report, [&] {
    api::Listener listener(api::required(training, "the request"));
    const auto record = training::train(api::options_of(*training), listener);
    return std::make_unique<runoff_report>(
        runoff_report{record_json(record), to_html({training_page(record, false)})});
  });
}

const char* runoff_report_json(const runoff_report* report) {
  return report == nullptr ? nullptr : report->json.c_str();
}

const char* runoff_report_html(const runoff_report* report) {
  return report == nullptr ? nullptr : report->html.c_str();
}

void runoff_report_free(runoff_report* report) {
  delete report;
}
