#include "workload/pictures/picture_corpus.h"

#include <algorithm>
#include <array>
#include <utility>

#include "os/interrupt.h"
#include "workload/pictures/preprocessor.h"

namespace runoff {
namespace {

constexpr size_t most_named_files = 10;
constexpr int64_t max_batch = 1 << 16;

constexpr auto extensions = std::to_array<std::string_view>(
    {".jpg", ".jpeg", ".jpe",  ".jfif", ".png",  ".bmp", ".dib", ".tif", ".tiff",
     ".gif", ".webp", ".avif", ".heic", ".heif", ".jp2", ".jxl", ".exr", ".tga",
     ".pbm", ".pgm",  ".ppm",  ".pnm",  ".psd",  ".qoi", ".dcm", ".dng"});

std::string complaint(const Path& file, const Error& error) {
  return contains(error.what(), file.string()) ? error.what()
                                               : text("{}: {}", file.string(), error.what());
}

// A file's bytes, in memory before any timing starts. A large file stays mapped, so that the
// system can take its pages back if many requests are open. A small one does not, since a process
// has only so many mappings.
class LoadedFile {
 public:
  explicit LoadedFile(const Path& path) : mapped_(std::make_unique<os::MappedFile>(path)) {
    constexpr size_t most_copied_bytes = size_t{64} << 10U;
    constexpr size_t page_bytes = 4096;
    const Bytes content = mapped_->bytes();
    if (content.size() <= most_copied_bytes) {
      copy_ = as_text(content);
      mapped_.reset();
    }
    for (size_t at = 0; mapped_ && at < content.size(); at += page_bytes) {
      [[maybe_unused]] const volatile std::byte touched = content[at];
    }
  }

  Bytes bytes() const { return mapped_ ? mapped_->bytes() : as_bytes(copy_); }

 private:
  std::unique_ptr<os::MappedFile> mapped_;
  std::string copy_;
};

class PictureRequest : public Request {
 public:
  explicit PictureRequest(std::shared_ptr<const Preprocessor> preprocessor)
      : preprocessor_(std::move(preprocessor)) {}

  void add(const Path& path, const ImageType& type) {
    files_.push_back({path, type, LoadedFile(path)});
  }

  void decode() override {
    decoded_.clear();
    for (const File& file : files_) {
      try {
        decoded_.push_back(decode_image(file.content.bytes(), file.type.channels));
      } catch (const InputError& error) {
        throw InputError(complaint(file.path, error));
      }
      if (file.type != decoded_.back()) {
        throw InputError("{} changed while it was in use; run the command again",
                         file.path.string());
      }
    }
  }

  // Lets the pixels go, since many requests are open at once.
  Prepared preprocess() override { return preprocessor_->prepare(std::exchange(decoded_, {})); }

 private:
  struct File {
    Path path;
    ImageType type;
    LoadedFile content;
  };

  std::shared_ptr<const Preprocessor> preprocessor_;
  std::vector<File> files_;
  std::vector<Image> decoded_;
};

class PictureCorpus : public Corpus {
 public:
  PictureCorpus(std::vector<Item> pictures, std::vector<ImageType> types, const ImageInput& input)
      : pictures_(std::move(pictures)),
        types_(std::move(types)),
        batch_(input.batch),
        preprocessor_(std::make_shared<Preprocessor>(
            input, std::ranges::max(types_, {}, &ImageType::sample_bytes).sample_bytes)) {}

  size_t size() const override { return divide_up(pictures_.size(), batch_); }
  Content content() const override { return Content::pictures; }
  std::optional<ImageSteps> image_steps() const override { return preprocessor_->input().steps; }

  std::string name(size_t sample) const override {
    const std::string& first = pictures_.at(sample * batch_).name;
    return count(sample) == 1 ? first : text("{} and {} more", first, count(sample) - 1);
  }

  std::vector<ShapeSpec> shapes(size_t sample) const override {
    const ImageInput& input = preprocessor_->input();
    const ImageSize sides =
        preprocessor_->sides(std::span(types_).subspan(sample * batch_, count(sample)));
    std::vector<ShapeSpec> specs{{input.name, input.shape(sides)}};
    if (input.mask) {
      specs.push_back({input.mask->name, input.mask_shape(sides)});
    }
    return specs;
  }

  // A short batch repeats its pictures, so that every request is a whole batch's work.
  std::unique_ptr<Request> open(size_t sample) const override {
    auto request = std::make_unique<PictureRequest>(preprocessor_);
    for (size_t row = 0; row < batch_; ++row) {
      const size_t index = sample * batch_ + row % count(sample);
      request->add(pictures_.at(index).picture, types_[index]);
    }
    return request;
  }

  std::vector<Item> items(size_t sample) const override {
    const auto own = std::span(pictures_).subspan(sample * batch_, count(sample));
    return {own.begin(), own.end()};
  }

 private:
  size_t count(size_t sample) const { return std::min(batch_, pictures_.size() - sample * batch_); }

  std::vector<Item> pictures_;
  std::vector<ImageType> types_;
  size_t batch_;
  std::shared_ptr<const Preprocessor> preprocessor_;
};

[[noreturn]] void refuse_broken(std::vector<std::string> complaints, size_t total) {
  const size_t count = complaints.size();
  if (count == 1) {
    throw InputError(complaints[0]);
  }
  if (count > most_named_files) {
    complaints.resize(most_named_files);
    complaints.push_back(text("and {} more", count - most_named_files));
  }
  throw InputError("{} of the {} pictures cannot be read:\n  {}", count, total,
                   join(complaints, "\n  "));
}

std::vector<ImageType> probe_all(const std::vector<Item>& pictures, const ImageInput& input) {
  std::vector<ImageType> types;
  std::vector<std::string> complaints;
  for (const Item& item : pictures) {
    os::throw_if_interrupted();
    try {
      const ImageType type = probe_image(os::MappedFile(item.picture).bytes(), input.channels);
      place({type.height, type.width}, input.size, input.steps);
      types.push_back(type);
    } catch (const InputError& error) {
      complaints.push_back(complaint(item.picture, error));
    }
  }
  if (!complaints.empty()) {
    refuse_broken(std::move(complaints), pictures.size());
  }
  return types;
}

}  // namespace

bool is_picture(const Path& file) {
  if (std::ranges::count(extensions, lower(file.extension().string())) != 0) {
    return true;
  }
  try {
    return !image_format(os::MappedFile(file).bytes()).empty();
  } catch (const Error&) {
    return false;
  }
}

std::unique_ptr<Corpus> picture_corpus(std::vector<Item> pictures,
                                       const std::vector<ValueInfo>& inputs,
                                       const std::string& input_name, const Processing& processing,
                                       std::vector<std::string>& notes) {
  const ImageInput input = choose_image_input(inputs, input_name, processing, notes);
  if (pictures.empty()) {
    throw InputError("there are no pictures; give JPEG, PNG, BMP or TIFF files");
  }
  if (input.batch > max_batch) {
    throw InputError("a batch of {} pictures is past the limit of {}; give a smaller --shape",
                     input.batch, max_batch);
  }
  std::vector<ImageType> types = probe_all(pictures, input);
  if (const int64_t rest = std::ssize(pictures) % input.batch; rest != 0) {
    notes.push_back(text("the model takes {} pictures at a time, so the last batch repeats its {}",
                         input.batch, counted(rest, "picture")));
  }
  return std::make_unique<PictureCorpus>(std::move(pictures), std::move(types), input);
}

}  // namespace runoff
