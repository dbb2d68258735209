#pragma once

#include "module/cli/command.h"

// `user add`, `user passwd` and `user set`, which apply only to the gate's built-in accounts.
namespace sessiongate {

void add_account(const Arguments& arguments);
void set_account_password(const Arguments& arguments);
void set_account_details(const Arguments& arguments);

}  // namespace sessiongate
