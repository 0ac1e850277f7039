// A model's own settings: as TOML, and as the metadata that Ultralytics writes.
#include "fuzz/seeded.h"
#include "workload/settings.h"

namespace runoff {

std::vector<std::string> fuzz_seeds() {
  return {"task = 'detect'\nclasses = [\"a\", '''b''']\nsize = [32, 48] # 1.5\nantialias = false",
          "task = \"classify\"\nmean = [0.5, 1e-2, 3]\nstd = '1,2,3'\ntop_k = 0x10"};
}

void fuzz(Bytes input) {
  const std::string content(as_text(input));
  resolve_processing(
      {.metadata = {{"author", "Ultralytics"}, {"task", "detect"}, {"names", content}}}, {});
  const Processing processing =
      resolve_processing({.metadata = {{settings_metadata_key, content}}}, {});
  require(processing.outputs.top_k > 0 && !processing.image.mean.empty());
  for (const double deviation : processing.image.deviation) {
    require(deviation > 0);
  }
  require(!describe_processing(processing, true).empty());
}

}  // namespace runoff
