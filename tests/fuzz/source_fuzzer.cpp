// What the sources parse: a hub name, a PyTorch archive, a model's external locations, and a
// repository's settings.
#include "formats/encode.h"
#include "fuzz/seeded.h"
#include "sources/external_data.h"
#include "sources/hub_name.h"
#include "sources/hub_processing.h"
#include "sources/origin.h"
#include "workload/settings_file.h"

namespace runoff {
namespace {

// A file on each line, after its name.
constexpr const char* repository = R"(j
config.json {"architectures":["DetrForObjectDetection"],"model_type":"detr","id2label":{"0":"a"}}
preprocessor_config.json {"size":{"shortest_edge":8},"do_center_crop":true,"crop_size":[4,4]}
tokenizer_config.json {"model_max_length":1e30,"truncation_side":"left","x":NaN}
modules.json [{"path":"p","type":"m.Pooling"},{"type":"m.Normalize"}]
p/config.json {"pooling_mode_cls_token":true,"pooling_mode":"max"}
sentence_bert_config.json {"max_seq_length":256})";

// Whatever the files hold, the settings that come of them are usable.
void translate_repository(std::string_view lines) {
  const auto read = [&](const std::string& name, size_t /*limit*/) -> std::optional<std::string> {
    require(stays_inside(name));
    for (const std::string& line : split(lines, '\n')) {
      if (line.starts_with(name + " ")) {
        return line.substr(name.size());
      }
    }
    return std::nullopt;
  };
  try {
    resolve_processing({.metadata = to_metadata(read_hub_processing(read).own)}, {});
  } catch (const Error&) {
    require(false);
  }
}

}  // namespace

// The first byte chooses the parser.
std::vector<std::string> fuzz_seeds() {
  return {"nowner/name@v1.0/onnx/model.onnx", "t" + encode::zip("m/constants.pkl", "pickle", {}),
          "m" + encode::varied_model(), repository};
}

void fuzz(Bytes input) {
  const std::string_view whole = as_text(input);
  if (whole.starts_with('n')) {
    const HubName name = parse_hub_name(std::string(whole.substr(1)));
    require(stays_inside(name.repository) && stays_inside(name.revision));
    require(name.file.empty() || stays_inside(name.file));
  } else if (whole.starts_with('t')) {
    identify_torch_file(input.subspan(1));
  } else if (whole.starts_with('j')) {
    translate_repository(whole);
  } else if (whole.starts_with('m')) {
    static const os::TemporaryFolder folder;
    os::WritableFile(folder.path() / "m").write_at(0, input.subspan(1));
    external_data_locations(folder.path() / "m");
    std::filesystem::remove(folder.path() / "m");
  }
}

}  // namespace runoff
