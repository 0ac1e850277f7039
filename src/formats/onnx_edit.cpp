#include "formats/onnx_edit.h"

#include <protozero/pbf_writer.hpp>

#include "formats/onnx_tensor.h"

namespace runoff {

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

// A key may occur only once, so the entries that are replaced are cut out.
void copy_with_metadata(const Path& model, const std::map<std::string, std::string>& entries,
                        const Path& copy) {
  enum { model_metadata = 14, entry_key = 1, entry_value = 2 };
  const os::MappedFile source(model);
  const std::string_view content = as_text(source.bytes());
  os::AtomicFile file(copy);
  size_t copied = 0;
  for (onnx::Message root(content.data(), content.size()); root;) {
    const size_t start = content.size() - root.length();
    root.next();
    if (root.tag_and_type() != onnx::bytes_field(model_metadata)) {
      root.skip();
    } else if (entries.contains(onnx::parse_string_entry(root.get_message()).first)) {
      file.write(content.substr(copied, start - copied));
      copied = content.size() - root.length();
    }
  }
  file.write(content.substr(copied));
  std::string addition;
  for (const auto& [key, value] : entries) {
    protozero::pbf_writer root(addition);
    protozero::pbf_writer entry(root, model_metadata);
    entry.add_string(entry_key, key);
    entry.add_string(entry_value, value);
  }
  file.write(addition);
  file.commit();
}

}  // namespace runoff
