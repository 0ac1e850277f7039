// A suite's file, and the lines that cross to a host.
#include "fuzz/seeded.h"
#include "os/file.h"
#include "suite/wire.h"

namespace runoff {

std::vector<std::string> fuzz_seeds() {
  const std::string hash(64, 'a');
  return {
      "name = 's'\nruns = 5\nruntimes = ['native', 'openvino,model=timm:a,name=b']\n[[model]]\n"
      "source = 'timm:x'\nshapes = ['1x2', ['a:1', 'b:2']]\n[[model]]\nsource = 'y.yaml'\ntime = "
      "1.5",
      compact_json(suite::order_json({{.record = {.key = hash}, .files = {{"a/b", hash}}}}))};
}

void fuzz(Bytes input) {
  static const os::TemporaryFolder folder;
  const std::string content(as_text(input));
  require(suite::data_of(suite::data_line(content)) == content);
  suite::data_of(content);
  if (content.starts_with('{')) {
    for (const suite::File& file : suite::read_order(suite::parse_line(content)).race.files) {
      require(!Path(file.name).lexically_normal().string().starts_with("../"));
    }
    return;
  }
  const auto accept = [](const std::string& /*option*/, const std::string& /*value*/) {};
  for (const suite::Race& race :
       suite::parse_suite(content, folder.path() / "s.toml", {}, accept).races) {
    require(!race.id.empty() && !contains(race.id, "/") && !race.id.starts_with('.'));
  }
}

}  // namespace runoff
