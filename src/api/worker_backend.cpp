#include <mutex>

#include "api/backends.h"
#include "race/field.h"
#include "serve/instance.h"

namespace runoff::api {
namespace {

class OwnWorker {
 public:
  OwnWorker(const RuntimeSpec& spec, Subject subject, bool fixes_shapes)
      : subject_(std::move(subject)),
        field_(subject_, {os::describe_machine().default_threads()}, silence_) {
    Contestant row = field_.new_row(spec);
    const Entry entry = field_.enter(spec, row);
    model_.command = entry.launch.command;
    model_.load = entry.load;
    model_.load.fixed_shapes = fixes_shapes;
    model_.warm_up = subject_.workload.sample(0).prepared.inputs;
    instance_.emplace(model_, field_.scratch(), silence_);
    version_ = instance_->effect().version;
  }

  const std::string& version() const { return version_; }

  Answer run(const TensorSet& inputs) {
    const std::scoped_lock lock(mutex_);
    if (!instance_ || !instance_->is_sound() || instance_->is_worn()) {
      require_same_files_();
      instance_.emplace(model_, field_.scratch(), silence_);
    }
    try {
      return {.outputs = instance_->infer({&inputs, 1}).outputs};
    } catch (const Error&) {
      instance_->check_recovery(model_);
      throw;
    }
  }

 private:
  Progress silence_;
  Subject subject_;
  Field field_;
  std::function<void()> require_same_files_ = watch_files(subject_);
  serve::ServedModel model_;
  std::string version_;
  std::mutex mutex_;
  std::optional<serve::Instance> instance_;
};

}  // namespace

void start_worker(const RuntimeSpec& spec, Subject subject, bool fixes_shapes,
                  Deployment& deployment) {
  const auto worker = std::make_shared<OwnWorker>(spec, std::move(subject), fixes_shapes);
  deployment.version = worker->version();
  deployment.backend = [worker](const TensorSet& inputs) { return worker->run(inputs); };
}

}  // namespace runoff::api
