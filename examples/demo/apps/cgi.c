// A legacy CGI program, which trusts the REMOTE_USER that the web server sets.
#include <stdlib.h>

#include "page.h"

int main(void) {
  fputs("Content-Type: text/html; charset=utf-8\r\nCache-Control: no-store\r\n\r\n", stdout);
  write_page(stdout, "The CGI program", "The variable <code>REMOTE_USER</code>",
             getenv("REMOTE_USER"), getenv("HTTP_REMOTE_NAME"));
  return EXIT_SUCCESS;
}
