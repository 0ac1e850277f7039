#include "sources/hub_cache.h"

#include <algorithm>

#include "sources/hub_name.h"

namespace runoff {
namespace {

namespace fs = std::filesystem;

void make_folder_for(const Path& file) {
  std::error_code error;
  fs::create_directories(file.parent_path(), error);
  if (error) {
    throw SystemError("cannot make {}: {}; set HF_HUB_CACHE to a folder that you can write to",
                      file.parent_path().string(), error.message());
  }
}

void write_if_possible(const Path& file, const std::string& content) {
  try {
    make_folder_for(file);
    os::write_atomically(file, content);
  } catch (const SystemError&) {
    return;
  }
}

}  // namespace

HubCache::HubCache(const Path& root, const std::string& repository)
    : folder_(root / ("models--" + join(split(repository, '/'), "--"))) {}

std::string HubCache::commit_of(const std::string& revision) const {
  if (os::is_folder(folder_ / "snapshots" / revision)) {
    return revision;
  }
  const std::string commit = trim(os::read_text_or_empty(folder_ / "refs" / revision));
  return is_plain_word(commit) ? commit : "";
}

std::vector<std::string> HubCache::files_of(const std::string& commit) const {
  const Path snapshot = folder_ / "snapshots" / commit;
  std::vector<std::string> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(snapshot, error), end; !error && entry != end;
       entry.increment(error)) {
    if (os::is_file(entry->path())) {
      files.push_back(entry->path().lexically_relative(snapshot).generic_string());
    }
  }
  std::ranges::sort(files);
  return files;
}

bool HubCache::is_known_absent(const std::string& commit, const std::string& file) const {
  return os::is_file(folder_ / ".no_exist" / commit / file);
}

Path HubCache::file(const std::string& commit, const std::string& file) const {
  return folder_ / "snapshots" / commit / file;
}

Path HubCache::place_for_blob(const std::string& etag) const {
  Path blob = folder_ / "blobs" / etag;
  make_folder_for(blob);
  return blob;
}

void HubCache::link(const std::string& commit, const std::string& file, const Path& blob) const {
  const Path link = this->file(commit, file);
  make_folder_for(link);
  std::error_code ignored;
  fs::create_symlink(blob.lexically_relative(link.parent_path()), link, ignored);
  // Another run may have been first. Otherwise the file system has no links, or a dead one is in
  // the way.
  if (!os::is_file(link)) {
    os::AtomicFile copy(link);
    copy.append_file(blob);
    copy.commit();
  }
}

void HubCache::record_commit(const std::string& revision, const std::string& commit) const {
  if (commit_of(revision) != commit) {
    write_if_possible(folder_ / "refs" / revision, commit);
  }
}

void HubCache::record_absence(const std::string& commit, const std::string& file) const {
  write_if_possible(folder_ / ".no_exist" / commit / file, "");
}

}  // namespace runoff
