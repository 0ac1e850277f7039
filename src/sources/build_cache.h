// The builds of one PyTorch source, kept between runs.
#pragma once

#include <optional>
#include <string>

#include "os/file.h"
#include "runtimes/discovery.h"
#include "sources/build_record.h"

namespace runoff {

struct Build {
  Path folder;
  BuildRecord record;
};

class BuildCache {
 public:
  // `key` covers all that is known before the build. What only the build can tell is in its
  // record, and is held against `environment` and the files of today.
  BuildCache(const std::string& key, Environment environment);

  // A build that is whole, and none of whose dependencies has changed. Starts no process.
  std::optional<Build> find() const;
  // Moves the build from the workshop into the cache.
  Build store(const Build& build) const;

 private:
  bool is_current(const Dependencies& dependencies) const;

  Path builds_;
  Environment environment_;
};

}  // namespace runoff
