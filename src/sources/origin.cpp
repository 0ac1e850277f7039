#include "sources/origin.h"

#include <algorithm>
#include <array>

#include "base/sha256.h"
#include "formats/sniff.h"

namespace runoff {
namespace {

struct Scheme {
  std::string_view prefix;
  SourceKind kind;
  std::string_view example;
};

constexpr auto schemes = std::to_array<Scheme>({
    {"timm:", SourceKind::timm, "resnet18.a1_in1k"},
    {"torchvision:", SourceKind::torchvision, "resnet18"},
    {"hf:", SourceKind::hub, "Xenova/all-MiniLM-L6-v2"},
});

constexpr auto torch_extensions =
    std::to_array<std::string_view>({".pt", ".pt2", ".pth", ".ckpt", ".torchscript", ".ts"});

constexpr const char* saved_model_file = "saved_model.pb";
constexpr std::string_view zip_start = "PK\x03\x04";
constexpr std::string_view zip_end = "PK\x05\x06";
// torch writes zip files. Their pickle comes first, uncompressed, and the list of their entries
// comes last, at about 100 bytes for each tensor.
constexpr size_t searched_bytes = size_t{4} << 20U;

std::string absolute_name(const Path& path) {
  return os::absolute_path(path).string();
}

bool is_yaml(const Path& path) {
  return path.extension() == ".yaml" || path.extension() == ".yml";
}

bool has_ultralytics_name(const Path& path) {
  return path.filename().string().starts_with("yolo");
}

Origin identify_file(const Path& path) {
  const std::string extension = lower(path.extension().string());
  // Whatever it holds, a file that is called ONNX never gets to run code.
  if (extension == ".onnx") {
    return {SourceKind::onnx, absolute_name(path)};
  }
  if (extension == ".py") {
    throw InputError(
        "{0} is Python code; name the function that returns the model and its example inputs, as "
        "in {0}:build",
        path.string());
  }
  if (is_yaml(path)) {
    return {SourceKind::ultralytics, absolute_name(path)};
  }
  if (extension == ".keras" || extension == ".h5" || extension == ".hdf5") {
    return {SourceKind::tensorflow, absolute_name(path)};
  }
  if (path.filename() == saved_model_file) {
    return {SourceKind::tensorflow, Path(absolute_name(path)).parent_path().string()};
  }
  const os::MappedFile file(path);
  if (const std::string_view content = as_text(file.bytes());
      content.size() >= 8 && content.substr(4, 4) == "TFL3") {
    return {SourceKind::litert, absolute_name(path)};
  }
  if (extension == ".tflite") {
    const std::string seems = describe_foreign_content(file.bytes());
    throw InputError("{}: {}", path.string(),
                     seems.empty() ? "it is not a LiteRT model; convert it again" : seems);
  }
  if (!as_text(file.bytes()).starts_with(zip_start) &&
      std::ranges::count(torch_extensions, extension) == 0) {
    return {SourceKind::onnx, absolute_name(path)};
  }
  try {
    return {identify_torch_file(file.bytes()), absolute_name(path)};
  } catch (const InputError& error) {
    throw InputError("{}: {}", path.string(), error.what());
  }
}

Origin identify_function(const Path& file, const std::string& function) {
  if (!os::is_file(file)) {
    throw InputError("there is no file {}; check the path", file.string());
  }
  if (function.empty()) {
    throw InputError("the function's name is missing; write it as in {}:build", file.string());
  }
  // Its classes are imported by name, so the folders must be spelled out.
  const Path folder = os::resolved(os::absolute_path(file).parent_path());
  return {SourceKind::function, (folder / file.filename()).string(), function};
}

std::string why_not_a_file(const std::string& name) {
  const Path path(name);
  std::error_code ignored;
  if (os::is_folder(path)) {
    return text("{} is a folder, and no SavedModel; give the model's file", name);
  }
  if (std::filesystem::exists(path, ignored)) {
    return text("{} is a pipe or a device; save the model to a file", name);
  }
  if (contains(name, "://")) {
    return text("{} is an address; download the file, or name a model on the hub as hf:REPO[/FILE]",
                name);
  }
  if (has_ultralytics_name(path) && path.extension() == ".pt") {
    return text("there is no file {}; download it, or race its architecture as {}.yaml", name,
                path.stem().string());
  }
  const bool may_be_a_name = contains(path.relative_path().string(), ":") || !path.has_extension();
  return text("there is no file {}; check the path{}", name,
              may_be_a_name ? ", or name a model as timm:NAME, torchvision:NAME, hf:REPO[/FILE] "
                              "or file.py:function"
                            : "");
}

}  // namespace

SourceKind identify_torch_file(Bytes content) {
  const std::string_view whole = as_text(content);
  if (!whole.starts_with(zip_start)) {
    const std::string seems = describe_foreign_content(content);
    throw InputError(seems.empty() ? "it is not a file that PyTorch wrote; save the model again "
                                     "with torch.export.save, or name it .onnx if it is ONNX"
                                   : seems);
  }
  const std::string_view head = whole.substr(0, searched_bytes);
  const std::string_view tail = whole.substr(whole.size() - head.size());
  if (!contains(tail, zip_end)) {
    throw InputError("it is cut off (truncated); download or save it again");
  }
  if (contains(tail, "/data/aotinductor/")) {
    throw InputError(
        "it is an AOTInductor package, which holds compiled code and no model to export; give the "
        "file that torch.export.save writes");
  }
  if (contains(tail, "/archive_format") || contains(tail, "serialized_exported_program.json")) {
    return SourceKind::pt2;
  }
  if (contains(tail, "/constants.pkl")) {
    return SourceKind::torchscript;
  }
  if (!contains(tail, "/data.pkl")) {
    throw InputError("it is a zip archive, but not one that PyTorch wrote; unpack it first");
  }
  if (contains(head, "ultralytics.nn.tasks")) {
    return SourceKind::ultralytics;
  }
  // Every torch.nn.Module has this attribute, and no state dict does.
  if (contains(head, "_forward_pre_hooks")) {
    throw InputError(
        "it is a pickled module, which lacks its classes' code and example inputs; load it in a "
        "function and give that as file.py:function");
  }
  throw InputError(
      "it is a PyTorch checkpoint (a state dict), which holds weights but no model; name the "
      "architecture as timm:NAME, torchvision:NAME or file.py:function, and pass this file with "
      "--weights");
}

Form form_of(SourceKind kind) {
  switch (kind) {
    case SourceKind::onnx:
      return Form::onnx;
    case SourceKind::tensorflow:
      return Form::tensorflow;
    case SourceKind::litert:
      return Form::litert;
    default:
      return Form::torch;
  }
}

std::string content_sha256(const Path& path) {
  if (!os::is_folder(path)) {
    return os::file_sha256(path);
  }
  std::string hashes = os::file_sha256(path / saved_model_file);
  for (const char* part : {"variables", "assets"}) {
    for (const Path& file : os::list_folder(path / part)) {
      hashes += os::is_file(file) ? os::file_sha256(file) : "";
    }
  }
  return sha256(hashes);
}

Origin identify_source(const std::string& name) {
  if (!name.empty() && os::is_file(Path(name) / saved_model_file)) {
    return identify_file(Path(name) / saved_model_file);
  }
  if (os::is_file(name)) {
    return identify_file(name);
  }
  for (const Scheme& scheme : schemes) {
    if (name == scheme.prefix) {
      throw InputError("{0} lacks the model's name; write it as in {0}{1}", name, scheme.example);
    }
    if (name.starts_with(scheme.prefix)) {
      return {scheme.kind, name.substr(scheme.prefix.size())};
    }
  }
  if (const size_t colon = name.rfind(':');
      colon != std::string::npos && name.substr(0, colon).ends_with(".py")) {
    return identify_function(name.substr(0, colon), name.substr(colon + 1));
  }
  // Ultralytics ships its architectures, and makes yolov8n.yaml from a yolov8.yaml.
  if (is_yaml(name) && has_ultralytics_name(name)) {
    return {SourceKind::ultralytics, Path(name).has_parent_path() ? absolute_name(name) : name};
  }
  throw InputError(why_not_a_file(name));
}

}  // namespace runoff
