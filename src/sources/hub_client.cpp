#include "sources/hub_client.h"

#include <nlohmann/json.hpp>

#include "base/sha256.h"
#include "os/clock.h"
#include "sources/hub_name.h"

namespace runoff {
namespace {

constexpr long status_ok = 200;
constexpr long status_first_error = 400;
constexpr long status_unauthorised = 401;
constexpr long status_forbidden = 403;
constexpr long status_not_found = 404;
constexpr int max_listing_depth = 64;
// The ETag of a large file is its SHA-256.
constexpr size_t sha256_digits = 64;
constexpr double report_period_s = 1;

std::string header(const os::HttpResponse& response, const std::string& name) {
  const auto found = response.headers.find(name);
  return found == response.headers.end() ? "" : found->second;
}

std::string etag_of(const os::HttpResponse& response) {
  std::string etag = header(response, "x-linked-etag");
  if (etag.empty()) {
    etag = header(response, "etag");
  }
  etag.erase(0, etag.starts_with("W/") ? 2 : 0);
  std::erase(etag, '"');
  return etag;
}

std::optional<int64_t> size_of(const os::HttpResponse& response) {
  if (const auto size = parse_integer(header(response, "x-linked-size"))) {
    return size;
  }
  // The length of a redirect is that of its own text.
  return response.status == status_ok ? parse_integer(header(response, "content-length"))
                                      : std::nullopt;
}

std::string at_revision(const std::string& revision) {
  return revision == "main" ? "" : " at revision " + revision;
}

class DownloadMeter {
 public:
  DownloadMeter(const HubFile& file, Progress& progress)
      : size_(file.size),
        step_(text("downloading {}{}", file.name,
                   size_ ? " (" + format_bytes(static_cast<double>(*size_)) + ")" : "")),
        progress_(progress) {
    progress_.step(step_, std::nullopt);
  }

  int64_t received() const { return received_; }

  void add(int64_t bytes) {
    received_ += bytes;
    const double now_s = os::now_s();
    if (now_s < reported_s_ + report_period_s || received_ == 0) {
      return;
    }
    reported_s_ = now_s;
    if (size_) {
      const double still_to_come = static_cast<double>(*size_) / static_cast<double>(received_) - 1;
      progress_.step(step_, (now_s - start_s_) * still_to_come);
    } else {
      progress_.tick();
    }
  }

 private:
  std::optional<int64_t> size_;
  std::string step_;
  Progress& progress_;
  int64_t received_ = 0;
  double start_s_ = os::now_s();
  double reported_s_ = start_s_;
};

}  // namespace

HubClient::HubClient(HubSettings settings, std::string repository)
    : settings_(std::move(settings)), repository_(std::move(repository)) {}

HubListing HubClient::list(const std::string& revision) const {
  std::string body;
  const auto collect = [&](std::string_view data) {
    body += data;
    if (body.size() > max_hub_listing_bytes) {
      throw InputError("the list of files is longer than the limit of {} MiB; name one file",
                       max_hub_listing_bytes >> 20U);
    }
  };
  fetch({.url = text("{}/api/models/{}{}", settings_.endpoint, repository_,
                     revision == "main" ? "" : "/revision/" + revision),
         .timeout_s = settings_.metadata_timeout_s,
         .on_data = collect},
        "model " + repository_ + at_revision(revision));
  const auto shallow = [](int depth, auto /*event*/, nlohmann::json& /*value*/) {
    if (depth > max_listing_depth) {
      throw InputError("the list of files nests deeper than the limit of {}; name one file",
                       max_listing_depth);
    }
    return true;
  };
  try {
    const auto facts = nlohmann::json::parse(body, shallow);
    HubListing listing{.commit = checked_word(facts.at("sha"), "commit")};
    for (const auto& sibling : facts.at("siblings")) {
      if (std::string file = sibling.at("rfilename"); stays_inside(file)) {
        listing.files.push_back(std::move(file));
      }
    }
    return listing;
  } catch (const nlohmann::json::exception&) {
    throw HubUnreachable("{} did not answer with a list of files; check HF_ENDPOINT and any proxy",
                         settings_.endpoint);
  }
}

HubFile HubClient::describe(const std::string& revision, const std::string& file) const {
  const os::HttpResponse response = fetch(
      {.url = file_url(revision, file), .head = true, .timeout_s = settings_.metadata_timeout_s},
      text("file {} in {}{}", file, repository_, at_revision(revision)));
  return {.name = file,
          .commit = checked_word(header(response, "x-repo-commit"), "commit"),
          .etag = checked_word(etag_of(response), "ETag"),
          .size = size_of(response)};
}

void HubClient::download(const HubFile& file, const Path& target, Progress& progress) const {
  const auto damaged = [&](std::string_view measure) {
    return InputError("the download of {} does not have the {} that the hub states; try again",
                      file.name, measure);
  };
  os::AtomicFile output(target);
  Sha256 hash;
  DownloadMeter meter(file, progress);
  const auto store = [&](std::string_view data) {
    meter.add(std::ssize(data));
    if (file.size && meter.received() > *file.size) {
      throw damaged("size");
    }
    hash.update(data);
    output.write(data);
  };
  fetch({.url = file_url(file.commit, file.name),
         .timeout_s = settings_.download_timeout_s,
         .on_data = store},
        text("file {} in {}", file.name, repository_));
  if (file.size && meter.received() != *file.size) {
    throw damaged("size");
  }
  if (file.etag.size() == sha256_digits && hash.finish() != lower(file.etag)) {
    throw damaged("SHA-256");
  }
  output.commit();
}

os::HttpResponse HubClient::fetch(os::HttpRequest request, const std::string& wanted) const {
  if (settings_.offline) {
    throw HubUnreachable("HF_HUB_OFFLINE is set; unset it to download the {}", wanted);
  }
  request.bearer_token = settings_.token;
  os::HttpResponse response;
  try {
    response = os::http_fetch(request);
  } catch (const os::NetworkError& error) {
    throw HubUnreachable("{}; check the network and HF_ENDPOINT, and try again", error.what());
  } catch (const UnavailableError& error) {
    throw HubUnreachable(error.what());
  }
  const long status = response.status;
  if (status == status_ok || (request.head && status < status_first_error)) {
    return response;
  }
  if (status == status_not_found) {
    throw InputError("the hub has no {}; check the name at {}/{}", wanted, settings_.endpoint,
                     repository_);
  }
  // The hub does not let on whether a private model exists.
  if (status == status_unauthorised || status == status_forbidden) {
    throw InputError(
        "the hub refuses the {} (HTTP {}); check the name, and for a private or gated model {}",
        wanted, status,
        settings_.token.empty() ? "set HF_TOKEN" : "that your HF_TOKEN has access to it");
  }
  throw HubUnreachable("{} answered with HTTP {}; try again later", settings_.endpoint, status);
}

std::string HubClient::file_url(const std::string& revision, const std::string& file) const {
  return text("{}/{}/resolve/{}/{}", settings_.endpoint, repository_, revision, url_path(file));
}

std::string HubClient::checked_word(const std::string& word, std::string_view meaning) const {
  if (!is_plain_word(word)) {
    throw HubUnreachable("{} gave the unusable {} \"{}\"; check HF_ENDPOINT and any proxy",
                         settings_.endpoint, meaning, one_line(word, sha256_digits));
  }
  return word;
}

}  // namespace runoff
