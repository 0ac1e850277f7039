// What happens before and after the model: the same for every contestant. docs/tasks.md describes
// each step.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace runoff {

enum class Task { none, classify, detect, segment, embed };

const char* task_name(Task task);

enum class Resize {
  stretch,    // To the size, whatever the picture's proportions.
  crop,       // Until it covers size / crop_fraction; then the middle is cut out.
  letterbox,  // Until it fits the size; the rest is padded evenly.
  shortest,   // Until its shorter side has the size, or its longer one `longest_side`.
};
enum class Filter { nearest, bilinear, bicubic, lanczos };
enum class ImageLayout { automatic, nchw, nhwc };

struct ImageSize {
  int64_t height = 0;
  int64_t width = 0;
};

struct ImageSteps {
  // Where the model's input and --shape leave it open.
  std::optional<ImageSize> size;
  Resize resize = Resize::stretch;
  double crop_fraction = 1;
  // Where a crop falls between pixels: down, as transformers has it, or to the even one.
  bool crop_rounds_down = false;
  // 0 for no limit.
  int64_t longest_side = 0;
  Filter filter = Filter::bilinear;
  // As Pillow resizes. Without it, as OpenCV does.
  bool antialias = true;
  // A grey, from 0 to 255.
  double pad = 114;
  // value = (pixel / brightest pixel * white - mean) / deviation. One value serves all channels.
  double white = 1;
  std::vector<double> mean = {0};
  std::vector<double> deviation = {1};
  // The model takes blue first. `mean` and `deviation` are in the model's order.
  bool bgr = false;
  ImageLayout layout = ImageLayout::automatic;
};

struct TextSteps {
  // The content of a tokenizer.json.
  std::string tokenizer;
  // With the special tokens. Nothing leaves it to the tokenizer and the model.
  std::optional<int64_t> max_tokens;
};

// What turns the model's values into scores.
enum class Scores { automatic, softmax, sigmoid, none };
enum class BoxFormat { automatic, yolo, yolov5, corners, detr };
enum class Pooling { mean, first, last, max };

struct OutputSteps {
  // Empty for the first that suits the task.
  std::string output;
  Scores scores = Scores::automatic;
  int64_t top_k = 5;
  BoxFormat boxes = BoxFormat::automatic;
  // The least score of a box, or of a pixel in a mask of one channel.
  double confidence = 0.5;
  // A box that overlaps a better one of its class by more is dropped.
  double overlap = 0.7;
  int64_t max_boxes = 300;
  Pooling pooling = Pooling::mean;
  bool unit_length = true;
};

struct TableSchema;

struct Processing {
  Task task = Task::none;
  // The user chose the task, so it applies to arrays too.
  bool asked_for = false;
  // Whether the user or the model said how a picture becomes a tensor.
  bool has_image_settings = false;
  ImageSteps image;
  TextSteps text;
  // The columns of a model that runoff trained on a table, or null.
  std::shared_ptr<const TableSchema> table;
  OutputSteps outputs;
  // The names of the classes, by index. May be empty.
  std::vector<std::string> classes;
  // The class that each of the corpus's labels stands for. Those that stand for none are missing.
  std::map<std::string, int64_t> class_of_label;
};

}  // namespace runoff
