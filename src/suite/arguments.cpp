#include "suite/arguments.h"

#include <algorithm>

#include "formats/onnx.h"
#include "os/environment.h"
#include "workload/settings_file.h"

namespace runoff::suite {
namespace {

Path common_folder(Path folder, const std::vector<Path>& paths) {
  for (const Path& path : paths) {
    while (folder.has_relative_path() &&
           *path.parent_path().lexically_relative(folder).begin() == "..") {
      folder = folder.parent_path();
    }
  }
  return folder;
}

bool names_a_library_model(const std::string& typed) {
  return typed.starts_with("hf:") || typed.starts_with("timm:") ||
         typed.starts_with("torchvision:");
}

}  // namespace

Arguments::Arguments(const Path& suite_folder)
    : suite_folder_(os::resolved(suite_folder.empty() ? "." : suite_folder)) {}

// A link keeps its own name, which may tell what it is.
Path Arguments::locate(const std::string& typed) const {
  const Path path =
      suite_folder_ /
      (typed.starts_with("~/") ? os::home_folder().string() + typed.substr(1) : typed);
  return os::is_folder(path) ? os::resolved(path)
                             : os::resolved(path.parent_path()) / path.filename();
}

bool Arguments::exists(const std::string& typed) const {
  const Path path = locate(typed);
  return path.has_root_directory() && (os::is_file(path) || os::is_folder(path));
}

std::string Arguments::file(const std::string& typed) {
  if (!exists(typed)) {
    throw InputError("there is no file \"{}\"; a path is relative to the suite's folder",
                     one_line(typed, 200));
  }
  // A race names all its files from one folder above them.
  if (locate(typed).root_name() != suite_folder_.root_name()) {
    throw InputError("\"{}\" is on another drive than the suite; keep them on one",
                     one_line(typed, 200));
  }
  reads_.push_back(locate(typed));
  return folder_mark + reads_.back().generic_string();
}

std::string Arguments::input(const std::string& typed) {
  const size_t equals = typed.find('=');
  return equals == std::string::npos || exists(typed)
             ? file(typed)
             : typed.substr(0, equals + 1) + file(typed.substr(equals + 1));
}

std::string Arguments::model(const std::string& typed) {
  // Ultralytics has architectures of its own.
  const bool is_architecture = typed.ends_with(".yaml") && !contains(typed, "/") && !exists(typed);
  if (names_a_library_model(typed) || is_architecture) {
    return typed;
  }
  if (const size_t end = typed.rfind(".py:"); end != std::string::npos && !exists(typed)) {
    const std::string script = file(typed.substr(0, end + 3));
    std::ranges::copy_if(os::list_folder(reads_.back().parent_path()), std::back_inserter(reads_),
                         [](const Path& beside) { return beside.extension() == ".py"; });
    return script + typed.substr(end + 3);
  }
  std::string argument = file(typed);
  const Path path = reads_.back();
  try {
    for (const auto& data : read_onnx(path).data_files) {
      reads_.push_back(os::tidied(path.parent_path() / data.first));
    }
  } catch (const Error&) {
    // It is another kind of source, or its fault is reported when its race loads it.
    return argument;
  }
  return argument;
}

std::string Arguments::settings(const std::string& typed) {
  std::string argument = file(typed);
  const Path path = reads_.back();
  for (const Setting& setting : read_settings_file(path)) {
    if (!setting.is_list && os::is_file(path.parent_path() / setting.values[0])) {
      file((path.parent_path() / setting.values[0]).string());
    }
  }
  return argument;
}

std::string Arguments::runtime(const std::string& typed) {
  std::vector<std::string> pieces = split(typed, ',');
  for (std::string& piece : pieces) {
    const std::string key = trim(piece.substr(0, piece.find('=')));
    const std::string value = piece.substr(piece.find('=') + 1);
    if (key == "model" && trim(pieces[0]) != "remote") {
      piece = "model=" + model(value);
    } else if (key == "exec" && exists(value)) {
      piece = "exec=" + file(value);
    }
  }
  return join(pieces, ",");
}

void Arguments::finish(Race& race) const {
  race.reads = reads_;
  race.folder = common_folder(suite_folder_, reads_);
  const size_t prefix = (race.folder / "").generic_string().size();
  for (const std::string& argument : arguments_) {
    std::vector<std::string> parts = split(argument, folder_mark);
    for (size_t part = 1; part < parts.size(); ++part) {
      parts[part].erase(0, prefix);
    }
    race.arguments.push_back(join(parts, {&folder_mark, 1}));
  }
}

}  // namespace runoff::suite
