#pragma once

#include "apache/apache_api.h"

namespace sessiongate::apache {

// Removes each entry of `table` for whose key `matches` returns true.
template <typename Predicate>
void remove_entries_if(apr_table_t* table, const Predicate& matches) {
  const apr_array_header_t* entries = apr_table_elts(table);
  for (int i = 0; i < entries->nelts;) {
    const char* key = APR_ARRAY_IDX(entries, i, apr_table_entry_t).key;
    if (key != nullptr && matches(key)) {
      apr_table_unset(table, key);  // Moves the later entries up.
    } else {
      ++i;
    }
  }
}

}  // namespace sessiongate::apache
