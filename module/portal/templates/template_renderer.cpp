#include "module/portal/templates/template_renderer.h"

#include <toml++/toml.h>

#include <boost/locale/encoding_utf.hpp>
#include <filesystem>
#include <kainjow/mustache.hpp>

#include "lib/base/text.h"
#include "lib/base/text_file.h"
#include "module/portal/templates/built_in.h"
#include "sessiongate/options.h"

namespace sessiongate {
namespace {

namespace mustache = kainjow::mustache;

// Bounded, because a response is written to the socket in a single write.
constexpr std::size_t kMaxAssetBytes = std::size_t{100} * 1024;

std::string get_built_in_file(const std::string& name) {
  return std::string(get_built_in_files().at(name));
}

template <typename Reader>
std::string read_asset(const ConfigTable& branding, std::string_view key, const std::string& path,
                       Reader read_content) {
  try {
    std::string content = read_content(path);
    if (content.size() <= kMaxAssetBytes) return content;
    branding.add_error(key, "names " + path + ", which is over 100 KiB; make it smaller");
  } catch (const ConfigError& error) {
    branding.add_error(key, std::string("is unusable: ") + error.what());
  }
  return "";
}

Asset read_logo(const ConfigTable& branding) {
  static const std::map<std::string, std::string> kTypes = {{".svg", "image/svg+xml"},
                                                            {".png", "image/png"},
                                                            {".jpg", "image/jpeg"},
                                                            {".jpeg", "image/jpeg"},
                                                            {".webp", "image/webp"}};
  const auto path = branding.get_path("logo");
  if (!path) return {kTypes.at(".svg"), get_built_in_file("logo.svg")};
  const auto type = kTypes.find(to_lower_case(std::filesystem::path(*path).extension().string()));
  if (type != kTypes.end())
    return {type->second, read_asset(branding, "logo", *path, read_binary_file)};
  branding.add_error("logo", "must name an .svg, .png, .jpg or .webp file");
  return {};
}

std::map<std::string, mustache::mustache> read_templates(const ConfigTable& branding) {
  std::map<std::string, mustache::mustache> templates;
  for (const auto& [name, text] : get_built_in_files()) {
    if (name.ends_with(".html")) templates.emplace(name, std::string(text));
  }
  const auto directory = branding.get_path("templates");
  if (!directory) return templates;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(*directory, error)) {
    const std::filesystem::path& path = entry.path();
    if (path.extension() != ".html") continue;
    const mustache::mustache custom(read_asset(branding, "templates", path, read_text_file));
    if (templates.erase(path.filename()) == 0) {
      branding.add_error("templates", "holds " + path.string() + ", which is no page's name");
    } else if (!custom.is_valid()) {
      branding.add_error("templates", "holds " + path.string() + ": " + custom.error_message());
    }
    templates.emplace(path.filename(), custom);
  }
  if (error) branding.add_error("templates", "is not a readable directory: " + error.message());
  return templates;
}

mustache::data to_data(const Fields& fields) {
  mustache::data data;
  for (const auto& [name, value] : fields) {
    // Mustache treats an empty string as true.
    data.set(name, value.empty() ? mustache::data(false) : mustache::data(value));
  }
  return data;
}

}  // namespace

struct TemplateRenderer::Impl {
  Fields messages;
  Fields site;
  std::map<std::string, mustache::mustache> templates;
  Asset stylesheet_asset;
  Asset logo_asset;
};

TemplateRenderer::TemplateRenderer(const ConfigTable& branding) : impl_(std::make_unique<Impl>()) {
  const ConfigTable wording = branding.get_table("wording");
  for (const auto& [key, text] : toml::parse(get_built_in_file("wording.toml"))) {
    impl_->messages.emplace(key.str(),
                            wording.get_string(key.str()).value_or(text.as_string()->get()));
  }
  impl_->site = {{"title", branding.get_string("title").value_or("")},
                 {"language", branding.get_string("language").value_or("en")}};
  impl_->templates = read_templates(branding);
  impl_->logo_asset = read_logo(branding);
  impl_->stylesheet_asset = {"text/css; charset=utf-8", get_built_in_file("style.css")};
  if (const auto path = branding.get_path("stylesheet")) {
    impl_->stylesheet_asset.content += read_asset(branding, "stylesheet", *path, read_text_file);
  }
}

TemplateRenderer::~TemplateRenderer() = default;

std::string TemplateRenderer::render(const std::string& page, const Fields& fields,
                                     const Lists& lists) const {
  Fields all_fields = fields;
  all_fields.emplace("heading", get_message(page + "_title"));
  mustache::data data = to_data(all_fields);
  data.set("site", to_data(impl_->site));
  data.set("word", to_data(impl_->messages));
  for (const auto& [name, rows] : lists) {
    mustache::data list(mustache::data::type::list);
    for (const Fields& row : rows) list.push_back(to_data(row));
    data.set(name, list);
  }
  // Rendering mutates a template, so each call uses copies.
  data.set("content", mustache::mustache(impl_->templates.at(page + ".html")).render(data));
  return mustache::mustache(impl_->templates.at("layout.html")).render(data);
}

std::string TemplateRenderer::get_message(std::string_view key) const {
  const auto found = impl_->messages.find(std::string(key));
  return found == impl_->messages.end() ? "" : found->second;
}

const std::string& TemplateRenderer::get_title() const { return impl_->site.at("title"); }

const Asset& TemplateRenderer::get_stylesheet() const { return impl_->stylesheet_asset; }

const Asset& TemplateRenderer::get_logo() const { return impl_->logo_asset; }

std::string to_ascii_html(std::string_view html) {
  std::string ascii;
  for (const char32_t code_point : boost::locale::conv::utf_to_utf<char32_t>(std::string(html))) {
    if (code_point == '\n' || (code_point >= ' ' && code_point < 0x7f)) {
      ascii += static_cast<char>(code_point);
    } else if (code_point != '\r') {
      ascii += "&#" + std::to_string(code_point) + ';';
    }
  }
  return ascii;
}

}  // namespace sessiongate
