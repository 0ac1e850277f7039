// From class folders to examples. Each picture is resized once, as it will be for a prediction.
#include <algorithm>
#include <mutex>

#include "engine/thread_pool.h"
#include "formats/image/image.h"
#include "os/clock.h"
#include "os/interrupt.h"
#include "training/examples.h"
#include "workload/folders.h"
#include "workload/pictures/picture_corpus.h"

namespace runoff::training {
namespace {

constexpr size_t max_picture_bytes = size_t{16} << 30U;

bool is_for_validation(const Path& file, const std::string& label) {
  const Path folder = file.parent_path();
  return std::any_of(folder.begin(), folder.end(), [&](const Path& part) {
    const std::string name = lower(part.string());
    return part != label && (name == "val" || name == "valid" || name == "validation" ||
                             name == "test" || name == "testing");
  });
}

std::vector<Item> list_pictures(const Path& folder, Examples& examples, Progress& progress) {
  std::vector<Path> files = files_under(folder);
  std::erase_if(files,
                [&](const Path& file) { return is_hidden(file) || !is_picture(folder / file); });
  const std::vector<std::string> labels = folder_labels(files);
  std::vector<Item> pictures;
  Categories classes;
  std::vector<int64_t> targets;
  for (size_t index = 0; index < files.size(); ++index) {
    if (!labels[index].empty()) {
      if (is_for_validation(files[index], labels[index])) {
        examples.held_out.push_back(std::ssize(pictures));
      }
      pictures.push_back({files[index].string(), labels[index], folder / files[index]});
      targets.push_back(classes.add(labels[index]));
    }
  }
  if (classes.names().size() < 2) {
    throw InputError(
        "{} has pictures of {}; put those of each class in a folder of its name, as "
        "in {}",
        folder.string(), classes.names().empty() ? "no class" : "one class",
        (folder / "good" / "1.jpg").string());
  }
  if (pictures.size() < files.size()) {
    progress.note(text("leaving out {} outside the class folders",
                       counted(std::ssize(files) - std::ssize(pictures), "picture")));
  }
  if (examples.held_out.size() == pictures.size()) {
    examples.held_out.clear();
  } else if (!examples.held_out.empty()) {
    progress.note("holding out the pictures in the folders for validation or testing");
  }
  examples.targets = Tensor::of(DType::float32, {std::ssize(targets), 1}, targets);
  std::vector<std::string> sorted = examples.classes = classes.names();
  std::ranges::sort(sorted, category_precedes);
  renumber_classes(examples, sorted);
  return pictures;
}

// Small pictures keep their size, and grey ones stay grey.
ImageInput input_from_scratch(const std::vector<Item>& pictures, const Settings& settings) {
  constexpr int64_t usual_side = 64;
  constexpr size_t most_probed = 200;
  ImageInput input{.name = "image", .channels = 1};
  ImageSize largest{1, 1};
  for (size_t index = 0; index < pictures.size();
       index += divide_up(pictures.size(), most_probed)) {
    try {
      const os::MappedFile file(pictures[index].picture);
      const Image image = decode_image(file.bytes(), 3);
      largest = {std::max(largest.height, image.height), std::max(largest.width, image.width)};
      const std::string_view bytes(image.row<char>(0), image.height * image.row_bytes());
      const size_t step = image.sample_bytes;
      for (size_t at = 0; at < bytes.size() && input.channels == 1; at += 3 * step) {
        input.channels = bytes.substr(at, 2 * step) == bytes.substr(at + step, 2 * step) ? 1 : 3;
      }
    } catch (const InputError&) {
      // It is named with the others, when all are read.
      continue;
    }
  }
  input.steps = resolve_processing({}, settings).image;
  input.steps.layout = ImageLayout::nchw;
  input.size = input.steps.size.value_or(
      ImageSize{std::min(largest.height, usual_side), std::min(largest.width, usual_side)});
  input.steps.size = input.size;
  return input;
}

ImageInput input_of_base(const Model& base, const Settings& settings, Progress& progress) {
  Settings all{{"task", {"classify"}}};
  all.insert(all.end(), settings.begin(), settings.end());
  std::vector<std::string> notes;
  ImageInput input =
      choose_image_input(base.graph.inputs, "", resolve_processing(base, all), notes);
  for (const std::string& note : notes) {
    progress.note(note);
  }
  if (!input.has_batch_axis || !input.has_channel_axis) {
    throw UnsupportedError("input \"{}\" needs axes for the batch and the channels", input.name);
  }
  return input;
}

Tensor load_all(std::vector<Item> pictures, const ImageInput& input, int threads,
                Progress& progress) {
  const auto count = std::ssize(pictures);
  const TensorType all{DType::uint8, {count, input.size.height, input.size.width, input.channels}};
  if (all.byte_size() > max_picture_bytes) {
    throw InputError(
        "{} pictures of {}x{} would take {}, and the limit is 16 GiB; give a smaller "
        "--size",
        count, input.size.height, input.size.width,
        format_bytes(static_cast<double>(all.byte_size())));
  }
  Processing raw{.has_image_settings = true, .image = input.steps};
  raw.image.white = 255;
  raw.image.mean = {0};
  raw.image.deviation = {1};
  raw.image.layout = ImageLayout::nhwc;
  Shape one = all.shape;
  one[0] = 1;
  std::vector<std::string> notes;
  const auto corpus = picture_corpus(std::move(pictures),
                                     {ValueInfo::of("image", {all.dtype, one})}, "", raw, notes);
  Tensor loaded(all.dtype, all.shape);
  engine::ThreadPool pool(threads);
  const int64_t together = 16 * int64_t{threads};
  std::vector<std::exception_ptr> failures(together);
  const double start_s = os::now_s();
  for (int64_t first = 0; first < count; first += together) {
    os::throw_if_interrupted();
    pool.run(std::min(together, count - first), [&](int64_t task, int /*thread*/) {
      try {
        const Tensor picture = tensors_of(*corpus, first + task)[0].tensor;
        copy_bytes(picture.bytes(), loaded.data() + (first + task) * picture.size());
      } catch (...) {
        failures[task] = std::current_exception();
      }
    });
    for (const std::exception_ptr& failure : failures) {
      if (failure) {
        std::rethrow_exception(failure);
      }
    }
    const int64_t done = std::min(first + together, count);
    progress.step(
        text("read {} of {} pictures", done, count),
        (os::now_s() - start_s) * static_cast<double>(count - done) / static_cast<double>(done));
  }
  return loaded;
}

}  // namespace

Examples read_pictures(const TrainOptions& options, const Model* base, Progress& progress) {
  if (options.goal == Goal::regression) {
    throw InputError("folders give classes; for a regression on pictures, give arrays in an .npz");
  }
  Examples examples{.schema = {.targets = {{"class"}}}};
  std::vector<Item> pictures = list_pictures(options.data, examples, progress);
  ImageInput input = base == nullptr ? input_from_scratch(pictures, options.settings)
                                     : input_of_base(*base, options.settings, progress);
  if (input.steps.resize == Resize::shortest) {
    throw InputError("a batch needs pictures of one size; give --resize crop or stretch");
  }
  examples.inputs = load_all(std::move(pictures), input, options.threads.value_or(1), progress);
  examples.pictures = std::move(input);
  return examples;
}

}  // namespace runoff::training
