// Requests to the hub about one repository. Nothing here touches the hub's cache.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/progress.h"
#include "os/http.h"
#include "sources/hub_settings.h"

namespace runoff {

inline constexpr size_t max_hub_listing_bytes = size_t{32} << 20U;

// No usable answer came, so what is in the cache may stand in.
class HubUnreachable : public InputError {
  using InputError::InputError;
};

// The names in these two are safe to use in paths.
struct HubListing {
  std::string commit;
  std::vector<std::string> files;
};

struct HubFile {
  std::string name;
  std::string commit;
  std::string etag;
  std::optional<int64_t> size;
};

// Throws HubUnreachable, or InputError if the hub refuses or has no such thing.
class HubClient {
 public:
  HubClient(HubSettings settings, std::string repository);

  HubListing list(const std::string& revision) const;
  HubFile describe(const std::string& revision, const std::string& file) const;
  // `target` appears only once it is whole, and checked.
  void download(const HubFile& file, const Path& target, Progress& progress) const;

 private:
  os::HttpResponse fetch(os::HttpRequest request, const std::string& wanted) const;
  std::string file_url(const std::string& revision, const std::string& file) const;
  std::string checked_word(const std::string& word, std::string_view meaning) const;

  HubSettings settings_;
  std::string repository_;
};

}  // namespace runoff
