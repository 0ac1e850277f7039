#include "sources/external_data.h"

#include <array>

#include "formats/onnx.h"
#include "formats/onnx_tensor.h"

namespace runoff {
namespace {

enum class Part { model, function, graph, node, attribute, sparse_tensor, tensor, data_entry };

struct Nesting {
  Part outer;
  uint32_t field;
  Part inner;
};

// Every way in onnx.proto from a model to a tensor's external_data.
constexpr auto nestings = std::to_array<Nesting>({
    {Part::model, 7, Part::graph},
    {Part::model, 25, Part::function},
    {Part::function, 7, Part::node},
    {Part::graph, 1, Part::node},
    {Part::graph, 5, Part::tensor},
    {Part::graph, 15, Part::sparse_tensor},
    {Part::node, 5, Part::attribute},
    {Part::attribute, 5, Part::tensor},
    {Part::attribute, 6, Part::graph},
    {Part::attribute, 10, Part::tensor},
    {Part::attribute, 11, Part::graph},
    {Part::attribute, 22, Part::sparse_tensor},
    {Part::sparse_tensor, 1, Part::tensor},
    {Part::sparse_tensor, 2, Part::tensor},
    {Part::tensor, 13, Part::data_entry},
});

// A nested graph lies in an attribute of a node.
constexpr int max_depth = 3 * (max_graph_nesting + 2);

class LocationFinder {
 public:
  explicit LocationFinder(const Path& model) : file_(model) {}

  std::set<std::string> find() {
    const std::string_view content = as_text(file_.bytes());
    try {
      visit({content.data(), content.size()}, Part::model, 0);
    } catch (const protozero::exception&) {
      return locations_;
    }
    return locations_;
  }

 private:
  void visit(protozero::data_view bytes, Part part, int depth) {
    if (part == Part::data_entry) {
      if (const auto [key, value] = onnx::parse_string_entry(onnx::Message(bytes));
          key == "location") {
        locations_.insert(value);
      }
      return;
    }
    for (onnx::Message message(bytes); depth < max_depth && message.next();) {
      if (const Nesting* nesting = nesting_of(part, message.tag_and_type())) {
        visit(message.get_view(), nesting->inner, depth + 1);
      } else {
        message.skip();
      }
    }
    if (part == Part::tensor && bytes.size() > large_tensor_bytes) {
      file_.release(as_bytes({bytes.data(), bytes.size()}));
    }
  }

  static const Nesting* nesting_of(Part outer, uint32_t tag_and_type) {
    for (const Nesting& nesting : nestings) {
      if (nesting.outer == outer && onnx::bytes_field(nesting.field) == tag_and_type) {
        return &nesting;
      }
    }
    return nullptr;
  }

  static constexpr size_t large_tensor_bytes = 32768;

  os::MappedFile file_;
  std::set<std::string> locations_;
};

}  // namespace

std::set<std::string> external_data_locations(const Path& model) {
  return LocationFinder(model).find();
}

}  // namespace runoff
