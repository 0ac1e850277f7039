// The builds of one PyTorch source, kept between runs.
//
// A build is made in a temporary folder, renamed into place, and never changed. So runs need no
// lock, an interrupted one leaves nothing that looks whole, and a new build does not disturb a
// race that still uses an old one.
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

// $RUNOFF_CACHE, or runoff's folder among the user's caches. Absolute.
Path cache_folder();

class BuildCache {
 public:
  // `key` covers all that is known before the build. What only the build can tell is in its
  // record, and is held against `environment` and the files of today.
  BuildCache(const Path& root, const std::string& key, Environment environment);

  // A build that is whole, and none of whose dependencies has changed. Starts no process.
  std::optional<Build> find() const;
  // Where to make temporary folders for builds, so that store() can rename them.
  Path workshop() const;
  // Moves the build into the cache, and deletes what has long been out of use.
  Build store(const Build& build) const;

 private:
  bool is_current(const Dependencies& dependencies) const;

  Path root_;
  Path builds_;
  Environment environment_;
};

}  // namespace runoff
