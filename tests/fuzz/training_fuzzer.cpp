// What training reads. The first byte chooses a table, a schema, a list of layers, a record or a
// checkpoint.
#include "formats/npy.h"
#include "formats/onnx.h"
#include "formats/onnx_writer.h"
#include "fuzz/seeded.h"
#include "report/training_page.h"
#include "training/checkpoint.h"
#include "training/design.h"

namespace runoff {
namespace {

using namespace training;

void design_for_table(std::string_view content) {
  TextFile file(content, "t.csv");
  const TrainOptions options{.target_columns = {"y"}, .hidden = Shape()};
  Progress quiet;
  Examples examples = read_table(file, options, nullptr, quiet);
  read_all(examples.inputs);
  const Design design = design_network(examples, split_examples(examples, options), options);
  const std::string model = encode_onnx(design.model);
  const auto schema = schema_of(parse_onnx(as_bytes(model)));
  require(std::ssize(schema->features) == examples.inputs.shape()[1]);
}

void build_layers(std::string_view list) {
  // Wide layers are valid, and only slow.
  for (size_t at = 0; at + 1 < list.size(); ++at) {
    if (std::isdigit(static_cast<unsigned char>(list[at])) != 0 &&
        std::isdigit(static_cast<unsigned char>(list[at + 1])) != 0) {
      return;
    }
  }
  Model model;
  Draft draft(model, 0);
  const std::string layers(list);
  const Flow input{"x", takes_tokens(layers) ? Shape{4} : Shape{2, 4, 4}};
  require(add_network(draft, input, layers, 3).shape == Shape{3});
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  TrainingRecord record{.classes = {"a", "b"}, .epochs = {{1, 2}, {0.5, 1}}, .kept_epoch = 2};
  record.metrics = {.accuracy = 0.5, .confusion = {{1, 1}, {0, 0}}};
  const os::TemporaryFolder folder;
  const Path checkpoint = folder.path() / "checkpoint";
  write_checkpoint(checkpoint, {"print", {{"w", Tensor(DType::float32, {2})}}, record.epochs});
  return {"0Title\n\na;b;y\n1,5;red;2\n;\"Blue\";3,25\n4;RED;-1e3\n",
          "0a\tb\ty\r\n1\ttrue\tcat\r\nNA\tfalse\tdog\r\n3\ttrue\tcat\r\n",
          "1" + schema_json({{{"a"}, {"b", {"x", "y"}}}, {{"y", 1, 2}}}),
          "2conv:4:3:1:2,batchnorm,skip,relu,add,maxpool:2,upsample,avgpool,flatten,dense:5",
          "2embedding:5:4,positions,layernorm,attention:2,dropout:0.5,reshape:2:8,globalpool",
          "3" + record_json(record),
          "4" + os::read_text_or_empty(checkpoint)};
}

void fuzz(Bytes input) {
  if (input.empty()) {
    return;
  }
  const std::string_view content = as_text(input).substr(1);
  switch ((static_cast<unsigned>(input[0]) - '0') % 5) {
    case 0:
      return design_for_table(content);
    case 1: {
      const auto schema = std::make_shared<TableSchema>(parse_schema(content));
      const std::vector<std::string> cells(schema->features.size(), "1");
      return read_all(RowEncoder(schema).encode(schema->feature_names(), cells));
    }
    case 2:
      return build_layers(content);
    case 3:
      training_page(parse_record(content, "r.json"), false);
      return;
    default:
      for (const NamedTensor& each : parse_checkpoint(parse_npz(input.subspan(1))).state) {
        read_all(each.tensor);
      }
  }
}

}  // namespace runoff
