#include "race/capacity/batches.h"

#include <algorithm>

namespace runoff {
namespace {

// A PyTorch source is exported again for each size.
bool has_fixed_batch(const Subject& subject) {
  return !subject.files.original &&
         std::ranges::all_of(subject.workload.inputs, [](const ValueInfo& input) {
           return input.dimensions &&
                  (input.dimensions->empty() || input.dimensions->at(0).known());
         });
}

SubjectOptions with_batch(SubjectOptions options, int64_t own_size, int64_t size) {
  std::vector<std::string> shapes;
  for (const std::string& typed : options.shapes) {
    ShapeSpec spec = parse_shape_spec(typed);
    if (spec.shape.size() > 1 && spec.shape[0] == own_size) {
      spec.shape[0] = size;
      shapes.push_back((spec.name.empty() ? "" : spec.name + ":") + shape_text(spec.shape));
    } else if (spec.shape.size() != 1 || !contains(lower(spec.name), "batch")) {
      shapes.push_back(typed);
    }
  }
  shapes.push_back(text("batch:{}", size));
  options.shapes = shapes;
  return options;
}

// What was assumed about the inputs has been said once.
class WithoutNotes : public Progress {
 public:
  explicit WithoutNotes(Progress& progress) : progress_(progress) {}

  void step(const std::string& what, std::optional<double> left_s) override {
    progress_.step(what, left_s);
  }
  void tick() override { progress_.tick(); }

 private:
  Progress& progress_;
};

class BatchChecker {
 public:
  BatchChecker(const RaceOptions& options, Progress& progress)
      : options_(options), progress_(progress) {}

  Batches run(const std::vector<int64_t>& sizes) {
    const Subject own = prepare_subject(options_.subject, environment_, progress_);
    specs_ = contestant_specs(options_, own.files);
    const int64_t own_size = own.workload.batch();
    for (size_t input = 0; input < own.workload.inputs.size(); ++input) {
      if (const Shape& shape = own.workload.shapes[0][input]; !shape.empty()) {
        own_shapes_[own.workload.inputs[input].name] = shape;
      }
    }
    std::vector<std::string> refused;
    for (const int64_t size : sizes) {
      if (size == own_size) {
        add(own);
      } else if (has_fixed_batch(own)) {
        refused.push_back(std::to_string(size));
      } else {
        try_size(own_size, size);
      }
    }
    if (!refused.empty()) {
      batches_.warnings.push_back(
          text("The model has a fixed batch of {}, so {} could not be tried; export it with a "
               "dynamic batch.",
               own_size, list_in_words(refused)));
    }
    if (batches_.contests.empty()) {
      add(own);
    }
    return std::move(batches_);
  }

 private:
  Contest& add(Subject subject) {
    Contest& contest = *batches_.contests.emplace_back(
        std::make_unique<Contest>(options_, specs_, std::move(subject), progress_));
    contest.check();
    contest.dismiss_workers();
    return contest;
  }

  // Files of arrays are not joined into larger batches, so generated inputs stand in for them.
  Subject subject_at(int64_t own_size, int64_t size) {
    WithoutNotes quiet(progress_);
    const SubjectOptions wanted = with_batch(options_.subject, own_size, size);
    try {
      return prepare_subject(wanted, environment_, quiet);
    } catch (const InputError& error) {
      if (wanted.inputs.empty()) {
        throw;
      }
      SubjectOptions generated{wanted.model, wanted.weights, wanted.opset};
      generated.seed = wanted.seed;
      for (const auto& [name, shape] : own_shapes_) {
        Shape batched = shape;
        batched[0] = batched[0] == own_size ? size : batched[0];
        generated.shapes.push_back(text("{}:{}", name, shape_text(batched)));
      }
      Subject subject = prepare_subject(generated, environment_, quiet);
      batches_.warnings.push_back(text(
          "Batch {} ran on generated inputs, since yours do not fit it: {}.", size, error.what()));
      return subject;
    }
  }

  void try_size(int64_t own_size, int64_t size) {
    const size_t count = batches_.contests.size();
    try {
      Subject subject = subject_at(own_size, size);
      if (subject.workload.batch() != size) {
        throw InputError("the inputs do not share a first axis of that size");
      }
      const std::vector<Contestant>& rows = add(std::move(subject)).result().contestants;
      // Many files declare a dynamic batch, and then reshape to a fixed one.
      const auto failed = std::ranges::find(rows, Status::failed, &Contestant::status);
      if (failed != rows.end() && std::ranges::all_of(rows, [](const Contestant& row) {
            return row.status == Status::failed || row.status == Status::unavailable;
          })) {
        throw InputError("no contestant could run it; {}: {}", failed->name, failed->reason);
      }
    } catch (const InputError& error) {
      batches_.contests.resize(count);
      batches_.warnings.push_back(text("Batch {} is left out: {}.", size, error.what()));
    }
  }

  const RaceOptions& options_;
  Progress& progress_;
  Path environment_ = build_environment(options_);
  std::vector<RuntimeSpec> specs_;
  std::map<std::string, Shape> own_shapes_;
  Batches batches_;
};

}  // namespace

Batches check_batches(const RaceOptions& options, const std::vector<int64_t>& sizes,
                      Progress& progress) {
  return BatchChecker(options, progress).run(sizes);
}

}  // namespace runoff
