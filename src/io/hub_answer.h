#pragma once

// What the hub's answer to a HEAD request says about a file.

#include <string>
#include <string_view>

#include "io/download.h"
#include "io/http.h"
#include "io/hub_settings.h"

namespace weft::hub {

/// A large file is described by the redirect to its storage, in "x-linked-" headers.
bool describes_file(const io::http::Response& answer);
bool denies_file(const io::http::Response& answer);

/// These throw unless the header can name a file in the cache. `url` is what was asked for.
std::string commit_of(const io::http::Response& answer, std::string_view url);
std::string etag_of(const io::http::Response& answer, std::string_view url);

io::FileFacts facts_of(const io::http::Response& answer, std::string_view etag);

/// Why an answer is of no use, and what to do about it.
std::string explain(const io::http::Response& answer, const Settings& settings,
                    std::string_view repository, std::string_view revision);

}  // namespace weft::hub
