#include "training/examples.h"

#include <algorithm>
#include <numeric>

#include "base/random.h"
#include "formats/npy.h"
#include "workload/folders.h"

namespace runoff::training {
namespace {

// Up to one more than `most`.
std::set<float> distinct_values(const Tensor& values, size_t most) {
  std::set<float> found;
  for (int64_t index = 0; index < values.size() && found.size() <= most; ++index) {
    found.insert(values.data<float>()[index]);
  }
  return found;
}

void require_finite(const Tensor& values, const char* name) {
  if (values.dtype() != DType::float32) {
    return;
  }
  const std::span all(values.data<float>(), values.size());
  const auto bad = std::ranges::find_if(all, [](float value) { return !std::isfinite(value); });
  if (bad != all.end()) {
    throw InputError("{} holds {} in example {}, counted from 0; fill in or remove such values",
                     name, *bad, (bad - all.begin()) / (values.size() / values.shape()[0]));
  }
}

}  // namespace

void renumber_classes(Examples& examples, const std::vector<std::string>& classes) {
  const Categories known(classes);
  std::vector<float> places;
  for (const std::string& name : examples.classes) {
    const std::optional<int64_t> place = known.find(name);
    if (!place) {
      throw InputError("the model has no class \"{}\"; give it a new last layer with --head new",
                       one_line(name, 40));
    }
    places.push_back(static_cast<float>(*place));
  }
  for (float& target : std::span(examples.targets.data<float>(), examples.targets.size())) {
    target = places[static_cast<size_t>(target)];
  }
  examples.classes = classes;
}

void settle_goal(Examples& examples, const TrainOptions& options, Progress& progress) {
  constexpr size_t most_guessed_classes = 20;
  constexpr size_t least_examples_each = 3;
  std::optional<Goal> goal = options.goal;
  if (!goal && (options.loss || !options.class_weights.empty())) {
    goal = !options.loss || takes_classes(*options.loss) ? Goal::classification : Goal::regression;
  }
  const std::string name = one_line(examples.schema.targets[0].name, 40);
  const std::set<float> values = distinct_values(examples.targets, max_classes);
  const bool is_single = examples.targets.shape()[1] == 1;
  const bool are_whole =
      std::ranges::all_of(values, [](float value) { return value == std::trunc(value); });
  if (goal == Goal::classification && (!is_single || values.size() > max_classes)) {
    throw InputError("classes need one target with at most {} values; use --task regression",
                     max_classes);
  }
  if (!goal && is_single && are_whole && values.size() <= most_guessed_classes &&
      values.size() * least_examples_each <= static_cast<size_t>(examples.count())) {
    goal = Goal::classification;
    if (values.size() > 2) {
      progress.note(
          text("\"{}\" holds {} whole numbers, which are taken for classes; --task "
               "regression takes them for amounts",
               name, values.size()));
    }
  }
  if (goal != Goal::classification) {
    return;
  }
  // From here on, a float holds neighbouring whole numbers as one.
  constexpr float inexact_from = 0x1p24F;
  if (std::max(-*values.begin(), *values.rbegin()) >= inexact_from) {
    throw InputError(
        "\"{}\" holds numbers too long to be told apart as floats; {}, or use --task regression",
        name,
        examples.is_table() ? "read them as names with --task classification"
                            : "number the classes from 0");
  }
  const std::vector<float> sorted(values.begin(), values.end());
  for (const float value : sorted) {
    examples.classes.push_back(are_whole ? text("{:.0f}", value + 0.0F) : text("{}", value));
  }
  for (float& target : std::span(examples.targets.data<float>(), examples.targets.size())) {
    target = static_cast<float>(std::ranges::lower_bound(sorted, target) - sorted.begin());
  }
}

Examples take_arrays(Tensor inputs, const Tensor& targets, const TrainOptions& options,
                     Progress& progress) {
  if (inputs.shape().empty() || targets.shape().empty() || inputs.size() == 0 ||
      targets.size() == 0 || inputs.shape()[0] != targets.shape()[0]) {
    throw InputError("x is {} and y is {}; give each a row for every example",
                     shape_text(inputs.shape()), shape_text(targets.shape()));
  }
  const int64_t count = inputs.shape()[0];
  inputs = inputs.shape().size() == 1 ? inputs.reshaped({count, 1}) : inputs;
  Examples examples{
      .inputs = inputs.dtype() == DType::float32 || inputs.dtype() == DType::int64
                    ? inputs
                    : inputs.cast(is_floating(inputs.dtype()) ? DType::float32 : DType::int64),
      .targets = targets.cast(DType::float32).clone().reshaped({count, targets.size() / count})};
  require_finite(examples.inputs, "x");
  require_finite(examples.targets, "y");
  const int64_t width = examples.targets.shape()[1];
  for (int64_t index = 0; index < width; ++index) {
    examples.schema.targets.push_back({width == 1 ? "y" : text("y{}", index)});
  }
  settle_goal(examples, options, progress);
  return examples;
}

Examples read_examples(const TrainOptions& options, const Model* base, Progress& progress) {
  const Path& data = options.data;
  const bool is_table = !data.empty() && !os::is_folder(data) && !has_extension(data, {".npz"});
  if (!is_table && (!options.target_columns.empty() || !options.ignored_columns.empty() ||
                    !options.categorical_columns.empty())) {
    throw InputError("--target, --ignore and --categorical name the columns of a CSV table");
  }
  if (!os::is_folder(data) && (options.augmentation || !options.settings.empty())) {
    throw InputError("{} is for a folder of pictures",
                     options.settings.empty() ? "--augment" : options.settings[0].origin);
  }
  if (data.empty()) {
    return take_arrays(options.inputs, options.targets, options, progress);
  }
  progress.step("reading " + data.string(), std::nullopt);
  if (os::is_folder(data)) {
    return read_pictures(options, base, progress);
  }
  if (is_table) {
    TextFile file(data);
    return read_table(file, options, base, progress);
  }
  const TensorSet arrays = read_arrays(data);
  const Tensor* inputs = find_tensor(arrays, find_tensor(arrays, "X") != nullptr ? "X" : "x");
  const Tensor* targets = find_tensor(arrays, "y");
  if (inputs == nullptr || targets == nullptr) {
    throw InputError("{} needs the arrays x and y; save it with numpy.savez(file, x=x, y=y)",
                     data.string());
  }
  return take_arrays(*inputs, *targets, options, progress);
}

Split split_examples(const Examples& examples, const TrainOptions& options) {
  std::vector<bool> is_held(examples.count());
  for (const int64_t row : examples.held_out) {
    is_held[row] = true;
  }
  std::vector<std::vector<int64_t>> groups(std::max<size_t>(examples.classes.size(), 1));
  for (int64_t row = 0; row < examples.count() && examples.held_out.empty(); ++row) {
    groups[groups.size() == 1 ? 0 : static_cast<size_t>(examples.targets.data<float>()[row])]
        .push_back(row);
  }
  Random random(options.seed);
  // What rounding leaves over goes on to the next class.
  double owed = 0;
  for (std::vector<int64_t>& group : groups) {
    random.shuffle(group);
    owed += options.validation * static_cast<double>(group.size());
    for (size_t taken = 0; taken + 1 < group.size() && owed >= 0.5; ++taken, --owed) {
      is_held[group[taken]] = true;
    }
  }
  Split split;
  for (int64_t row = 0; row < examples.count(); ++row) {
    (is_held[row] ? split.held_out : split.training).push_back(row);
  }
  return split;
}

Moments moments_of(const Tensor& values, std::span<const int64_t> rows) {
  const int64_t width = values.shape().back();
  const int64_t row_size = values.size() / values.shape()[0];
  Moments moments{std::vector<double>(width), std::vector<double>(width), Shape(width)};
  const auto each = [&](auto visit) {
    const auto each_as = [&]<class T>(const T* data) {
      for (const int64_t row : rows) {
        for (int64_t start = row * row_size; start < (row + 1) * row_size; start += width) {
          for (int64_t column = 0; column < width; ++column) {
            visit(column, static_cast<double>(data[start + column]));
          }
        }
      }
    };
    values.dtype() == DType::uint8 ? each_as(values.data<uint8_t>())
                                   : each_as(values.data<float>());
  };
  each([&](int64_t column, double value) {
    moments.gaps[column] += std::isnan(value) ? 1 : 0;
    moments.mean[column] += std::isnan(value) ? 0 : value;
  });
  const auto count = [&](int64_t column) {
    return static_cast<double>(
        std::max<int64_t>(std::ssize(rows) * (row_size / width) - moments.gaps[column], 1));
  };
  for (int64_t column = 0; column < width; ++column) {
    moments.mean[column] /= count(column);
  }
  each([&](int64_t column, double value) {
    const double distance = std::isnan(value) ? 0 : value - moments.mean[column];
    moments.deviation[column] += distance * distance;
  });
  for (int64_t column = 0; column < width; ++column) {
    const double deviation = std::sqrt(moments.deviation[column] / count(column));
    // Less is the rounding of the mean.
    moments.deviation[column] = deviation > 1e-9 * std::abs(moments.mean[column]) ? deviation : 0;
  }
  return moments;
}

}  // namespace runoff::training
