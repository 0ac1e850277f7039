// What the sources parse: a hub name, a PyTorch archive, and a model's external locations.
#include "formats/encode.h"
#include "fuzz/seeded.h"
#include "sources/external_data.h"
#include "sources/hub_name.h"
#include "sources/origin.h"

namespace runoff {

// The first byte chooses the parser.
std::vector<std::string> fuzz_seeds() {
  return {"nowner/name@v1.0/onnx/model.onnx", "t" + encode::zip("m/constants.pkl", "pickle", {}),
          "m" + encode::varied_model()};
}

void fuzz(Bytes input) {
  const std::string_view whole = as_text(input);
  if (whole.starts_with('n')) {
    const HubName name = parse_hub_name(std::string(whole.substr(1)));
    require(stays_inside(name.repository) && stays_inside(name.revision));
    require(name.file.empty() || stays_inside(name.file));
  } else if (whole.starts_with('t')) {
    identify_torch_file(input.subspan(1));
  } else if (whole.starts_with('m')) {
    static const os::TemporaryFolder folder;
    os::WritableFile(folder.path() / "m").write_at(0, input.subspan(1));
    external_data_locations(folder.path() / "m");
    std::filesystem::remove(folder.path() / "m");
  }
}

}  // namespace runoff
