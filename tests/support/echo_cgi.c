// A CGI that answers with its environment, every copy of a name included, and the request's body.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char** argv, char** environment) {
  (void)argc;
  (void)argv;
  // Read first: a web server need not take an answer while it is still sending.
  const char* declared = getenv("CONTENT_LENGTH");
  const size_t length = declared ? strtoul(declared, NULL, 10) : 0;
  char* body = malloc(length + 1);
  if (!body) return EXIT_FAILURE;
  const size_t received = fread(body, 1, length, stdin);

  printf("Content-Type: text/plain; charset=utf-8\r\n\r\n");
  for (char** entry = environment; *entry; ++entry) {
    const int name_length = (int)strcspn(*entry, "=");
    printf("%.*s: %s\n", name_length, *entry, *entry + name_length + 1);
  }
  printf("\n");
  const size_t sent = fwrite(body, 1, received, stdout);
  free(body);
  return sent == received ? EXIT_SUCCESS : EXIT_FAILURE;
}
