#include "formats/onnx_edit.h"

#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "base/sha256.h"
#include "formats/onnx.h"

namespace runoff {
namespace {

void link_or_copy(const Path& source, const Path& target) {
  if (os::is_file(target)) {
    return;
  }
  std::error_code error;
  std::filesystem::create_directories(target.parent_path(), error);
  std::filesystem::create_hard_link(source, target, error);
  if (error) {
    os::AtomicFile copy(target);
    copy.append_file(source);
    copy.commit();
  }
}

}  // namespace

// Protobuf merges a message that occurs twice, so a second graph at the end of the file adds its
// outputs to the first.
void copy_with_outputs(const Path& model, const std::vector<std::string>& names, const Path& copy) {
  enum { model_graph = 7, graph_output = 12, value_name = 1 };
  std::string addition;
  {
    protozero::pbf_writer root(addition);
    protozero::pbf_writer graph(root, model_graph);
    for (const std::string& name : names) {
      protozero::pbf_writer(graph, graph_output).add_string(value_name, name);
    }
  }
  os::AtomicFile file(copy);
  file.append_file(model);
  file.write(addition);
  file.commit();
}

Path gather_onnx_files(const Path& model, const Path& scratch) {
  const std::map<std::string, Path> data_files = read_onnx(model).data_files;
  const Path home = std::filesystem::canonical(std::filesystem::absolute(model).parent_path());
  if (std::ranges::all_of(data_files, [&](const auto& file) {
        return (home / file.first).lexically_normal() == file.second;
      })) {
    return model;
  }
  const Path folder = scratch / sha256((home / model.filename()).string());
  link_or_copy(std::filesystem::canonical(model), folder / model.filename());
  for (const auto& [location, path] : data_files) {
    link_or_copy(path, folder / location);
  }
  return folder / model.filename();
}

}  // namespace runoff
