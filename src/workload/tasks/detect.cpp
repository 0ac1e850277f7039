// Boxes, from the outputs of the YOLO and DETR families.
#include <algorithm>

#include "workload/tasks/outputs.h"

namespace runoff {
namespace {

constexpr int64_t box_values = 4;
// Corners, a score and a class.
constexpr int64_t finished_box_values = 6;
// A model that has chosen its boxes keeps a few hundred. Even at 160x160, YOLOv5 has more anchors.
constexpr int64_t most_finished_boxes = 1000;
// Suppression takes quadratic time.
constexpr size_t most_candidates = 30'000;

Area from_centre(float x, float y, float width, float height) {
  return {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
}

void keep_best(std::vector<Box>& boxes, size_t count) {
  std::ranges::stable_sort(boxes, std::greater(), &Box::score);
  boxes.resize(std::min(count, boxes.size()));
}

std::vector<Box> suppress(std::vector<Box> candidates, const OutputSteps& steps) {
  keep_best(candidates, most_candidates);
  std::vector<Box> kept;
  for (const Box& box : candidates) {
    if (std::ssize(kept) == steps.max_boxes) {
      break;
    }
    if (std::ranges::none_of(kept, [&](const Box& better) {
          return better.class_index == box.class_index &&
                 overlap_of(better.area, box.area) > steps.overlap;
        })) {
      kept.push_back(box);
    }
  }
  return kept;
}

// One output that holds each candidate's box, and its scores.
class Candidates {
 public:
  Candidates(const TaskInput& input, const Tensor& output)
      : steps_(input.processing.outputs), values_(as_floats(output)) {
    const Shape& shape = output.shape();
    const int64_t named = std::ssize(input.processing.classes);
    format_ = steps_.boxes == BoxFormat::automatic ? guess_format(shape, input) : steps_.boxes;
    const bool across = format_ == BoxFormat::yolo && runs_across(shape, named);
    count_ = shape[across ? 2 : 1];
    const int64_t fields = shape[across ? 1 : 2];
    candidate_step_ = across ? 1 : fields;
    field_step_ = across ? count_ : 1;
    first_class_ = box_values + (format_ == BoxFormat::yolo ? 0 : 1);
    classes_ = fields - first_class_ - (format_ == BoxFormat::corners ? 0 : mask_fields(input));
    if (classes_ < 1) {
      throw InputError("an output of shape {} leaves no room for scores; set --boxes",
                       shape_text(shape));
    }
  }

  int64_t rows() const { return values_.shape()[0]; }

  // In the input's pixels.
  std::vector<Box> boxes(int64_t row) const {
    const float* values = row_of(values_, row).data();
    std::vector<Box> boxes = format_ == BoxFormat::corners ? finished(values) : scored(values);
    if (format_ != BoxFormat::corners) {
      return suppress(std::move(boxes), steps_);
    }
    keep_best(boxes, steps_.max_boxes);
    return boxes;
  }

 private:
  // [batch, fields, candidates], as since YOLOv8.
  static bool runs_across(const Shape& shape, int64_t named) {
    return shape[1] == box_values + named ||
           (shape[2] != box_values + named && shape[1] < shape[2]);
  }

  // One for each cell of the three usual grids. YOLOv5 has three times as many.
  static int64_t grid_cells(const Framing& framing) {
    int64_t cells = 0;
    for (const int64_t stride : {8, 16, 32}) {
      cells += divide_up(framing.input_height, stride) * divide_up(framing.input_width, stride);
    }
    return cells;
  }

  static BoxFormat guess_format(const Shape& shape, const TaskInput& input) {
    const int64_t named = std::ssize(input.processing.classes);
    const int64_t fields = shape[2] - mask_fields(input);
    if (fields == finished_box_values && shape[1] <= most_finished_boxes) {
      return BoxFormat::corners;
    }
    if (runs_across(shape, named) || fields == box_values + named) {
      return BoxFormat::yolo;
    }
    if (fields != box_values + 1 + named && shape[1] == grid_cells(input.framing(0))) {
      throw InputError(
          "an output of shape {} may or may not hold objectness; give --boxes yolov5 if it does, "
          "or --boxes yolo",
          shape_text(shape));
    }
    return BoxFormat::yolov5;
  }

  // With instance masks, each candidate ends in a weight for each channel of another output.
  static int64_t mask_fields(const TaskInput& input) {
    const bool has_masks = input.outputs.size() == 2 && input.outputs[1].tensor.shape().size() == 4;
    return has_masks ? input.outputs[1].tensor.shape()[1] : 0;
  }

  float score_of(float value) const {
    return steps_.scores == Scores::sigmoid ? sigmoid(value) : value;
  }

  std::vector<Box> finished(const float* values) const {
    std::vector<Box> boxes;
    for (int64_t index = 0; index < count_; ++index) {
      const float* box = values + index * candidate_step_;
      if (const float score = score_of(box[box_values]); score > steps_.confidence) {
        boxes.push_back({{box[0], box[1], box[2], box[3]}, convert<int64_t>(box[5]), score});
      }
    }
    return boxes;
  }

  std::vector<Box> scored(const float* values) const {
    // Whichever way the values lie, they are read in order.
    std::vector<float> best(count_, -std::numeric_limits<float>::infinity());
    const float* scores = values + first_class_ * field_step_;
    for (int64_t which = 0; candidate_step_ == 1 && which < classes_; ++which) {
      for (int64_t index = 0; index < count_; ++index) {
        best[index] = std::max(best[index], scores[which * field_step_ + index]);
      }
    }
    for (int64_t index = 0; candidate_step_ != 1 && index < count_; ++index) {
      for (int64_t which = 0; which < classes_; ++which) {
        best[index] = std::max(best[index], scores[index * candidate_step_ + which]);
      }
    }
    std::vector<Box> boxes;
    for (int64_t index = 0; index < count_; ++index) {
      const auto field = [&](int64_t at) {
        return values[index * candidate_step_ + at * field_step_];
      };
      const float score =
          score_of(best[index]) * (format_ == BoxFormat::yolov5 ? score_of(field(box_values)) : 1);
      if (score > steps_.confidence) {
        int64_t which = 0;
        while (which + 1 < classes_ && field(first_class_ + which) != best[index]) {
          ++which;
        }
        boxes.push_back({from_centre(field(0), field(1), field(2), field(3)), which, score});
      }
    }
    return boxes;
  }

  const OutputSteps& steps_;
  Tensor values_;
  BoxFormat format_;
  int64_t count_;
  int64_t candidate_step_;
  int64_t field_step_;
  int64_t first_class_;
  int64_t classes_;
};

std::vector<Prediction> detect_like_yolo(const TaskInput& input) {
  const Candidates candidates(
      input, input.output(
                 [](const Tensor& tensor) {
                   return tensor.shape().size() == 3 && is_floating(tensor.dtype());
                 },
                 "an output of shape [batch, 4 + classes, boxes], or DETR's two"));
  std::vector<Prediction> predictions;
  for (int64_t row = 0; row < candidates.rows(); ++row) {
    const Framing framing = input.framing(row);
    const auto width = static_cast<float>(framing.picture_width);
    const auto height = static_cast<float>(framing.picture_height);
    for (Box& box : predictions.emplace_back(Prediction{.boxes = candidates.boxes(row)}).boxes) {
      const Area area = to_picture(box.area, framing);
      box.area = {std::clamp(area.left, 0.0F, width), std::clamp(area.top, 0.0F, height),
                  std::clamp(area.right, 0.0F, width), std::clamp(area.bottom, 0.0F, height)};
    }
  }
  return predictions;
}

// The classes that one query finds. After a softmax, the last stands for no object.
std::vector<Guess> guesses_of(std::span<const float> logits, const OutputSteps& steps) {
  std::vector<float> scores(logits.begin(), logits.end());
  std::vector<Guess> guesses;
  if (steps.scores == Scores::sigmoid || steps.scores == Scores::none) {
    for (const float value : scores) {
      guesses.push_back(
          {std::ssize(guesses), steps.scores == Scores::none ? value : sigmoid(value)});
    }
  } else if (scores.size() > 1) {
    softmax(scores);
    const auto best = std::max_element(scores.begin(), scores.end() - 1);
    guesses.push_back({best - scores.begin(), *best});
  }
  std::erase_if(guesses, [&](const Guess& guess) { return !(guess.score > steps.confidence); });
  return guesses;
}

bool holds_boxes(const NamedTensor& output) {
  return output.tensor.shape().size() == 3 && output.tensor.shape()[2] == box_values;
}

std::vector<Prediction> detect_like_detr(const TaskInput& input) {
  // With three classes the logits have the boxes' shape, so the name decides, or else the order.
  const NamedTensor* found = nullptr;
  for (const NamedTensor& output : input.outputs) {
    if (holds_boxes(output) && (found == nullptr || !contains(lower(found->name), "box"))) {
      found = &output;
    }
  }
  const Tensor logits = as_floats(input.output(
      [&](const Tensor& tensor) {
        return found != nullptr && &tensor != &found->tensor && tensor.shape().size() == 3 &&
               std::equal(tensor.shape().begin(), tensor.shape().end() - 1,
                          found->tensor.shape().begin());
      },
      "logits of shape [batch, queries, classes] beside boxes of shape [batch, queries, 4]"));
  const Tensor boxes = as_floats(found->tensor);
  const OutputSteps& steps = input.processing.outputs;
  const int64_t classes = logits.shape()[2];
  std::vector<Prediction> predictions(logits.shape()[0]);
  for (int64_t row = 0; row < std::ssize(predictions); ++row) {
    const Framing framing = input.framing(row);
    const auto width = static_cast<float>(framing.input_width);
    const auto height = static_cast<float>(framing.input_height);
    for (int64_t query = 0; query < logits.shape()[1]; ++query) {
      const float* box = row_of(boxes, row).data() + query * box_values;
      const Area area = to_picture(
          from_centre(box[0] * width, box[1] * height, box[2] * width, box[3] * height), framing);
      for (const Guess& guess :
           guesses_of(row_of(logits, row).subspan(query * classes, classes), steps)) {
        predictions[row].boxes.push_back({area, guess.class_index, guess.score});
      }
    }
    keep_best(predictions[row].boxes, steps.max_boxes);
  }
  return predictions;
}

}  // namespace

std::vector<Prediction> detect(const TaskInput& input) {
  const BoxFormat format = input.processing.outputs.boxes;
  const bool is_detr =
      format == BoxFormat::detr || (format == BoxFormat::automatic && input.outputs.size() > 1 &&
                                    std::ranges::any_of(input.outputs, holds_boxes));
  return is_detr ? detect_like_detr(input) : detect_like_yolo(input);
}

}  // namespace runoff
