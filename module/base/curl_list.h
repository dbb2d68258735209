#pragma once

#include <curl/curl.h>

#include <memory>
#include <new>
#include <string>
#include <vector>

namespace sessiongate {

using CurlList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

[[nodiscard]] inline CurlList make_curl_list(const std::vector<std::string>& lines) {
  CurlList list(nullptr, curl_slist_free_all);
  for (const std::string& line : lines) {
    curl_slist* const head = curl_slist_append(list.get(), line.c_str());
    if (head == nullptr) throw std::bad_alloc();
    if (!list) list.reset(head);
  }
  return list;
}

}  // namespace sessiongate
