#include "formats/onnx_edit.h"

#include <protozero/pbf_writer.hpp>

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

}  // namespace runoff
