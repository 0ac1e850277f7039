#include <algorithm>
#include <cfenv>

#include "api/backends.h"
#include "api/lanes.h"
#include "runtimes/catalog.h"
#include "worker/launch.h"

namespace runoff::api {
namespace {

class LoadedLibrary {
 public:
  LoadedLibrary(const RuntimeSpec& spec, LoadOptions load, const Subject& subject)
      : spec_(spec),
        library_(find_library(spec)),
        load_(std::move(load)),
        stored_precision_(subject.survey.precision),
        require_same_files_(watch_files(subject)),
        usual_(open(load_)) {}

  std::string version() const { return usual_->take()->version(); }

  Answer run(TensorSet inputs) {
    struct Lease {
      std::shared_ptr<Runtime> lane;
      std::unique_ptr<Call> call;
    };
    const auto lease = std::make_shared<Lease>(Lease{lanes_for(inputs).take()});
    lease->call = lease->lane->bind(inputs);
    lease->call->run();
    TensorSet outputs = lease->call->outputs();
    // The caller may reuse its inputs while it still reads the outputs.
    for (NamedTensor& output : outputs) {
      const auto is_same = [&](const NamedTensor& input) {
        return input.tensor.data() == output.tensor.data();
      };
      if (std::ranges::any_of(inputs, is_same)) {
        output.tensor = output.tensor.clone();
      }
    }
    return {lease, std::move(outputs)};
  }

 private:
  std::shared_ptr<Lanes<Runtime>> open(const LoadOptions& load) const {
    std::unique_ptr<Runtime> runtime = find_runtime(spec_.runtime).open(library_);
    // An option can make a runtime flush denormals on the thread that loads it.
    std::fenv_t callers{};
    std::fegetenv(&callers);
    const std::unique_ptr<std::fenv_t, int (*)(const std::fenv_t*)> restorer(&callers,
                                                                             std::fesetenv);
    const std::string precision = runtime->load(load).precision;
    if (load.precision != "default" && load.precision != stored_precision_ &&
        load.precision != precision) {
      throw UnavailableError("{} was asked for, but here it computes in {}", load.precision,
                             precision);
    }
    return std::make_shared<Lanes<Runtime>>(std::move(runtime));
  }

  Lanes<Runtime>& lanes_for(const TensorSet& inputs) {
    const auto is_expected = [](const NamedTensor& input, const InputSignature& expected) {
      return input.tensor.type() == expected.type;
    };
    if (!load_.fixed_shapes || std::ranges::equal(inputs, load_.inputs, is_expected)) {
      return *usual_;
    }
    const std::scoped_lock lock(mutex_);
    if (!general_) {
      require_same_files_();
      LoadOptions load = load_;
      load.fixed_shapes = false;
      general_ = open(load);
    }
    return *general_;
  }

  RuntimeSpec spec_;
  Path library_;
  LoadOptions load_;
  std::string stored_precision_;
  std::function<void()> require_same_files_;
  std::shared_ptr<Lanes<Runtime>> usual_;
  std::mutex mutex_;
  std::shared_ptr<Lanes<Runtime>> general_;
};

}  // namespace

void load_library(const RuntimeSpec& spec, const LoadOptions& load, const Subject& subject,
                  Deployment& deployment) {
  const auto loaded = std::make_shared<LoadedLibrary>(spec, load, subject);
  deployment.version = loaded->version();
  deployment.backend = [loaded](TensorSet inputs) { return loaded->run(std::move(inputs)); };
}

}  // namespace runoff::api
