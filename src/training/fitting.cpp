#include "training/fitting.h"

#include <algorithm>

#include "engine/gradients/trainer.h"
#include "formats/npy.h"
#include "os/clock.h"
#include "os/interrupt.h"
#include "training/lbfgs.h"

namespace runoff::training {
namespace {

// Of one epoch, each over all examples.
constexpr int lbfgs_iterations = 10;
// Between two looks at the loss, the clock and the user.
constexpr double burst_s = 0.1;
// A loss that has grown this much has diverged.
constexpr double runaway_factor = 1e4;

class Fitter {
 public:
  Fitter(const Recipe& recipe, const std::vector<int64_t>& held_out, const TrainOptions& options,
         const engine::Options& device, Progress& progress)
      : recipe_(recipe),
        lesson_(recipe.lesson),
        held_out_(held_out),
        options_(options),
        progress_(progress),
        trainer_(recipe.lesson, device),
        steps_(steps_per_epoch(lesson_.batching())),
        run_{fingerprint_of(lesson_)} {
    if (device.device) {
      // Its memory follows the order in which each device keeps the weights.
      run_.fingerprint += recipe.optimizer == Optimizer::lbfgs ? " on a GPU" : "";
      for (const std::string& warning : device.device->warnings()) {
        progress.note(warning);
      }
    }
  }

  Fit run() {
    worst_loss_ = runaway_factor * std::max(sample_loss(), 1.0);
    start();
    try {
      while (std::ssize(run_.epochs) < recipe_.epochs && !has_stalled() && !has_converged_) {
        finish_epoch(lbfgs_ ? run_lbfgs_epoch() : run_epoch());
      }
    } catch (const Interrupted&) {
      save();
      progress_.note(text("stopped in epoch {}; --resume goes on from {}", run_.epochs.size() + 1,
                          options_.checkpoint.string()));
      throw;
    }
    const bool keeps_best = recipe_.patience > 0 && !run_.best_weights.empty();
    return {keeps_best ? run_.best_weights : trainer_.weights(), run_.epochs,
            keeps_best ? best_epoch() : std::ssize(run_.epochs),
            static_cast<double>(steps_run_ * lesson_.batch) / stepping_s_};
  }

 private:
  void start() {
    const bool exists = os::is_file(options_.checkpoint);
    const std::string name = options_.checkpoint.string();
    try {
      if (exists && options_.resumes) {
        resume();
      }
      if (recipe_.optimizer == Optimizer::lbfgs) {
        start_lbfgs();
      }
    } catch (const InputError& error) {
      throw InputError("cannot resume from {}: {}; leave out --resume to start anew", name,
                       error.what());
    }
    if (exists != options_.resumes) {
      progress_.note(exists
                         ? text("starting anew, which replaces {}; --resume goes on from it", name)
                         : text("there is no {}, so training starts anew", name));
    }
    run_.state = state();
    start_s_ = saved_s_ = os::now_s();
    first_progress_ = share_done();
  }

  void resume() {
    Checkpoint stored = parse_checkpoint(read_arrays(options_.checkpoint));
    if (stored.fingerprint != run_.fingerprint) {
      throw InputError("the data, network, seed, batch, loss or optimizer was another");
    }
    const TensorSet weights = trainer_.weights();
    const auto type_of = [](const NamedTensor& each) {
      return std::pair(each.name, each.tensor.type());
    };
    if (!stored.best_weights.empty() &&
        !std::ranges::equal(stored.best_weights, weights, {}, type_of, type_of)) {
      throw InputError("its best weights are damaged");
    }
    trainer_.restore(stored.state);
    trainer_.set_learning_rate(lesson_.learning_rate);
    const int64_t into_epoch = trainer_.steps_done() - std::ssize(stored.epochs) * steps_;
    if (recipe_.optimizer != Optimizer::lbfgs && (into_epoch < 0 || into_epoch > steps_)) {
      throw InputError("its steps and epochs disagree");
    }
    run_ = std::move(stored);
    has_checkpoint_ = true;
    progress_.note(text("resuming in epoch {}", run_.epochs.size() + 1));
  }

  void start_lbfgs() {
    const auto objective = [this, decays = trainer_.decaying_parameters()](
                               std::span<const float> point, std::span<float> gradient) {
      trainer_.set_parameter_vector(point);
      run_steps(steps_);
      trainer_.take_gradient(gradient);
      double value = trainer_.take_loss();
      for (size_t index = 0; index < point.size(); ++index) {
        const double pull = decays[index] ? lesson_.update.weight_decay * point[index] : 0;
        gradient[index] = static_cast<float>(gradient[index] / static_cast<double>(steps_) + pull);
        value += pull * point[index] / 2;
      }
      return value;
    };
    // The first look must leave the running statistics as they are.
    const TensorSet before = trainer_.state();
    lbfgs_.emplace(trainer_.parameter_vector(), objective);
    trainer_.restore(before);
    if (!run_.state.empty()) {
      lbfgs_->restore(run_.state);
    }
  }

  TensorSet state() const {
    TensorSet all = trainer_.state();
    if (lbfgs_) {
      std::ranges::copy(lbfgs_->state(), std::back_inserter(all));
    }
    return all;
  }

  void run_steps(int64_t count) {
    const double begin_s = os::now_s();
    trainer_.run(count);
    steps_run_ += count;
    // Reading it waits for a device.
    latest_loss_ = trainer_.peek_loss();
    stepping_s_ += os::now_s() - begin_s;
  }

  double run_epoch() {
    const int64_t end = (std::ssize(run_.epochs) + 1) * steps_;
    for (int64_t done = trainer_.steps_done(); done < end;) {
      const double step_s =
          steps_run_ == 0 ? burst_s : stepping_s_ / static_cast<double>(steps_run_);
      const auto count =
          static_cast<int64_t>(std::clamp(burst_s / step_s, 1.0, static_cast<double>(end - done)));
      attend();
      run_steps(count);
      done += count;
      require_sane(latest_loss_);
    }
    return trainer_.take_loss();
  }

  double run_lbfgs_epoch() {
    attend();
    for (int iteration = 0; iteration < lbfgs_iterations && !has_converged_; ++iteration) {
      has_converged_ = !lbfgs_->iterate();
    }
    trainer_.set_parameter_vector(lbfgs_->point());
    require_sane(latest_loss_ = lbfgs_->value());
    return lbfgs_->value();
  }

  void finish_epoch(double loss) {
    const double held_out_loss = held_out_.empty() ? NAN : loss_on(held_out_);
    run_.epochs.push_back({loss, held_out_loss});
    if (recipe_.patience > 0 && best_epoch() == std::ssize(run_.epochs)) {
      run_.best_weights = trainer_.weights();
    }
  }

  double loss_on(std::span<const int64_t> rows) {
    const Tensor scores = trainer_.scores(rows);
    std::vector<float> slopes(lesson_.loss.width);
    double total = 0;
    double whole = 0;
    for (size_t index = 0; index < rows.size(); ++index) {
      const float* targets =
          lesson_.targets.data<float>() + rows[index] * lesson_.targets.shape()[1];
      const double weight =
          lesson_.class_weights.empty() ? 1 : lesson_.class_weights[static_cast<size_t>(*targets)];
      total += weight * example_loss(lesson_.loss, scores.data<float>() + index * slopes.size(),
                                     targets, 1, slopes.data());
      whole += weight;
    }
    return total / whole;
  }

  double sample_loss() {
    return loss_on({lesson_.rows.data<int64_t>(),
                    static_cast<size_t>(std::min(lesson_.rows.size(), lesson_.scoring_batch))});
  }

  // From 1.
  int64_t best_epoch() const {
    const auto loss = [](const Epoch& epoch) {
      return std::isnan(epoch.held_out_loss) ? HUGE_VAL : epoch.held_out_loss;
    };
    return std::ranges::min_element(run_.epochs, {}, loss) - run_.epochs.begin() + 1;
  }

  bool has_stalled() const {
    return recipe_.patience > 0 && std::ssize(run_.epochs) - best_epoch() >= recipe_.patience;
  }

  double share_done() const {
    return lbfgs_ ? static_cast<double>(run_.epochs.size()) / static_cast<double>(recipe_.epochs)
                  : static_cast<double>(trainer_.steps_done()) /
                        static_cast<double>(recipe_.epochs * steps_);
  }

  // Between steps, where a checkpoint is whole.
  void attend() {
    constexpr double least_interval_s = 0.5;
    constexpr double intervals_per_save = 50;
    const double now_s = os::now_s();
    const double interval_s = options_.checkpoint_interval_s.value_or(
        std::max(least_interval_s, intervals_per_save * saving_s_));
    if (now_s - saved_s_ >= interval_s) {
      save();
      saved_s_ = os::now_s();
      saving_s_ = saved_s_ - now_s;
    }
    std::string line = text("epoch {} of {}", run_.epochs.size() + 1, recipe_.epochs);
    line += steps_run_ > 0 ? text(", loss {:.4g}", latest_loss_) : "";
    if (!run_.epochs.empty() && !held_out_.empty()) {
      line += text(", held out {:.4g}", run_.epochs.back().held_out_loss);
    }
    const double done = share_done();
    progress_.step(line, done > first_progress_ ? std::optional((now_s - start_s_) * (1 - done) /
                                                                (done - first_progress_))
                                                : std::nullopt);
    os::throw_if_interrupted();
  }

  static bool is_finite(const TensorSet& tensors) {
    return std::ranges::all_of(tensors, [](const NamedTensor& each) {
      const bool holds_floats = each.tensor.dtype() == DType::float32;
      return std::ranges::all_of(
          std::span(each.tensor.data<float>(), holds_floats ? each.tensor.size() : 0),
          [](float value) { return std::isfinite(value); });
    });
  }

  // The last step's loss says nothing about the weights that it left, so they are tried first.
  void save() {
    TensorSet now = state();
    // Running statistics may lag far behind, so with them only a finite loss is asked for.
    const double loss = sample_loss();
    if (is_finite(now) &&
        (lesson_.statistics.empty() ? loss <= worst_loss_ : std::isfinite(loss))) {
      run_.state = std::move(now);
      write_checkpoint(options_.checkpoint, run_);
      has_checkpoint_ = true;
    }
  }

  void require_sane(double loss) {
    if (loss <= worst_loss_) {
      return;
    }
    const size_t epoch = run_.epochs.size() + 1;
    if (!has_checkpoint_) {
      write_checkpoint(options_.checkpoint, {run_.fingerprint, run_.state});
    }
    throw Error(
        "the loss diverged in epoch {} (it is {:.3g}). Lower the learning rate, to --lr {:g} "
        "say, or add --clip 1. The last good checkpoint is kept in {}, and --resume goes on "
        "from it",
        epoch, loss, std::min(lesson_.learning_rate / 10.0, 0.01), options_.checkpoint.string());
  }

  const Recipe& recipe_;
  const engine::Lesson& lesson_;
  const std::vector<int64_t>& held_out_;
  const TrainOptions& options_;
  Progress& progress_;
  engine::Trainer trainer_;
  std::optional<Lbfgs> lbfgs_;
  // In an epoch.
  int64_t steps_;
  // Its state is that of the start, or of the last checkpoint.
  Checkpoint run_;
  bool has_checkpoint_ = false;
  double worst_loss_ = HUGE_VAL;
  double latest_loss_ = NAN;
  bool has_converged_ = false;

  int64_t steps_run_ = 0;
  double stepping_s_ = 0;
  double start_s_ = 0;
  double first_progress_ = 0;
  double saved_s_ = 0;
  double saving_s_ = 0;
};

}  // namespace

Fit fit(const Recipe& recipe, const std::vector<int64_t>& held_out, const TrainOptions& options,
        const engine::Options& device, Progress& progress) {
  return Fitter(recipe, held_out, options, device, progress).run();
}

}  // namespace runoff::training
