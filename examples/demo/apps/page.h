// The page that both sample apps show. The caller supplies the user's name.
#pragma once

#include <stdio.h>

static void write_escaped(FILE* out, const char* text) {
  for (; *text; ++text) {
    if (*text == '<' || *text == '>' || *text == '&') {
      fprintf(out, "&#%d;", *text);
    } else {
      fputc(*text, out);
    }
  }
}

// `source` names the origin of `user`. Either of `user` and `name` may be null.
static void write_page(FILE* out, const char* app, const char* source, const char* user,
                       const char* name) {
  if (!user) user = "nobody";
  fprintf(
      out,
      "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<title>%s</title>\n<link rel=\"stylesheet\" href=\"/style.css\">\n<p>%s</p>\n<h1>Hello, ",
      app, app);
  write_escaped(out, name ? name : user);
  fprintf(out, "!</h1>\n<p>I have no login of my own. %s says that you are <strong>", source);
  write_escaped(out, user);
  fputs("</strong>.</p>\n<p><a href=\"/\">Back to the start</a></p>\n", out);
}
