#include "cli/drawings.h"

#include <algorithm>
#include <set>

#include "report/drawing.h"

namespace runoff::cli {
namespace {

bool is_jpeg_name(const Path& file) {
  const std::string extension = lower(file.extension().string());
  return extension == ".jpg" || extension == ".jpeg";
}

bool names_a_folder(const std::string& target) {
  const bool ends_in_separator = !target.empty() && !Path(target).has_filename();
  return ends_in_separator || os::is_folder(target);
}

std::vector<Path> pictures_of(const Corpus& corpus) {
  std::vector<Path> pictures;
  for (size_t sample = 0; sample < corpus.size(); ++sample) {
    for (const Item& item : corpus.items(sample)) {
      pictures.push_back(os::tidied(item.picture));
    }
  }
  return pictures;
}

// The deepest that holds them all.
Path common_folder(const std::vector<Path>& files) {
  Path folder = files.at(0).parent_path();
  for (const Path& file : files) {
    while (std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first !=
               folder.end() &&
           folder.has_relative_path()) {
      folder = folder.parent_path();
    }
  }
  return folder;
}

// cats/1.jpg becomes cats_1.jpg. Names that differ only in case are one on some file systems.
std::deque<Path> files_in(const Path& folder, const std::vector<Path>& pictures) {
  constexpr size_t longest_stem = 200;
  const Path root = common_folder(pictures);
  std::set<std::string> taken;
  std::deque<Path> files;
  for (const Path& picture : pictures) {
    std::string stem = picture.lexically_relative(root).replace_extension().generic_string();
    std::ranges::replace(stem, '/', '_');
    while (stem.size() > longest_stem || (static_cast<uint8_t>(stem[0]) & 0xC0U) == 0x80U) {
      stem.erase(0, 1);
    }
    const char* extension = is_jpeg_name(picture) ? ".jpg" : ".png";
    std::string name = stem + extension;
    for (int number = 2; !taken.insert(lower(name)).second; ++number) {
      name = text("{}-{}{}", stem, number, extension);
    }
    files.push_back(folder / name);
  }
  return files;
}

// Through links too. A hard link needs no care: it is replaced, and its twin stays.
void protect(const std::vector<Path>& pictures, const std::deque<Path>& files) {
  std::set<Path> read;
  for (const Path& picture : pictures) {
    read.insert(os::resolved(picture));
  }
  for (const Path& file : files) {
    if (os::is_file(file) && read.contains(os::resolved(file))) {
      throw InputError("-o would overwrite {}, which this command reads; choose another place",
                       file.string());
    }
  }
}

}  // namespace

bool takes_drawings(const std::string& target) {
  return names_a_folder(target) || is_jpeg_name(target) ||
         lower(Path(target).extension().string()) == ".png";
}

Drawings::Drawings(const std::string& target, const Workload& workload)
    : processing_(workload.processing) {
  if (workload.corpus->content() != Content::pictures) {
    throw InputError("-o {} draws into pictures, so --input must give some", target);
  }
  if (processing_.task == Task::none || processing_.task == Task::embed) {
    throw InputError("-o {} draws predictions; give --task detect, segment or classify", target);
  }
  const std::vector<Path> pictures = pictures_of(*workload.corpus);
  if (names_a_folder(target)) {
    files_ = files_in(target, pictures);
    std::error_code error;
    if (std::filesystem::create_directories(target, error); error) {
      throw InputError("cannot make the folder {}: {}; choose another", target, error.message());
    }
  } else if (pictures.size() == 1) {
    files_ = {Path(target)};
  } else {
    throw InputError("{} holds one picture, and there are {}; give a folder, as in -o drawn/",
                     target, pictures.size());
  }
  protect(pictures, files_);
  os::require_writable(files_.front());
}

void Drawings::draw_next(const Item& item, const Prediction& prediction) {
  const Image drawn = draw_prediction(processing_, prediction,
                                      decode_image(os::MappedFile(item.picture).bytes(), 3));
  const Path& file = files_.at(0);
  os::write_atomically(file, is_jpeg_name(file) ? encode_jpeg(drawn) : encode_png(drawn));
  files_.pop_front();
}

}  // namespace runoff::cli
