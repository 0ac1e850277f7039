// One repository in the hub's cache, laid out as the hub's own client does, so that each finds
// what the other has downloaded:
//
//   models--OWNER--NAME/refs/REVISION           holds a commit
//                       snapshots/COMMIT/FILE   links to a blob
//                       blobs/ETAG
//                       .no_exist/COMMIT/FILE   records that the commit lacks the file
#pragma once

#include <string>
#include <vector>

#include "os/file.h"

namespace runoff {

// The names given to it must have been checked as hub_name.h describes.
class HubCache {
 public:
  HubCache(const Path& root, const std::string& repository);

  // Where a revision last pointed; "" if that is not known.
  std::string commit_of(const std::string& revision) const;
  std::vector<std::string> files_of(const std::string& commit) const;
  bool is_known_absent(const std::string& commit, const std::string& file) const;
  Path file(const std::string& commit, const std::string& file) const;
  // Makes the folder for it.
  Path place_for_blob(const std::string& etag) const;

  void link(const std::string& commit, const std::string& file, const Path& blob) const;
  // These two only help later offline runs, so they let a read-only cache be.
  void record_commit(const std::string& revision, const std::string& commit) const;
  void record_absence(const std::string& commit, const std::string& file) const;

 private:
  Path folder_;
};

}  // namespace runoff
