"""Who may use each route, by its name or, if it has none, its pattern. A new route needs a line here."""


def named(namespace, names):
    return {f"{namespace}:{name}" for name in names.split()}


# Anyone, signed in or not.
PUBLIC = {"health", "admin/login/", "admin:login"} | named("accounts", "first_run sign_in sign_up join reset")

# Any member, who sees only what is their own.
PERSONAL = {
    *named("accounts", "sign_out account leave"),
    *named("admin", "index search logout password_change password_change_done autocomplete jsi18n app_list"),
    *named("admin", "lorebook_book_changelist lorebook_book_add lorebook_entry_changelist lorebook_entry_add"),
    *(f"admin/{page}" for page in ("", "lorebook/", "search/", "password_change/", "password_change/done/")),
    *named("characters", "gallery new import starters"),
    *named("connections", "list new add"),
    *named("memories", "list"),
    *named("moving", "import export_all"),
    *named("personas", "list new import export"),
    *named("preferences", "mine"),
    *named("presets", "list new import default new_script import_scripts try_script change_script"),
    *named("reading", "home search"),
    *named("usage", "overview log export"),
}

# Only the owner of the object in the address, not even an administrator.
OWNED = {
    *named("admin", "lorebook_book_try lorebook_book_export lorebook_book_history lorebook_book_delete"),
    *named("admin", "lorebook_book_change lorebook_entry_history lorebook_entry_delete lorebook_entry_change"),
    "admin/lorebook/book/<path:object_id>/",
    "admin/lorebook/entry/<path:object_id>/",
    *named("characters", "detail edit delete duplicate share favourite allow_scripts books export picture"),
    *named("connections", "edit models default delete"),
    *named("jobs", "progress"),
    *named("memories", "story export erase fact edit_fact remember chat notices answer summary"),
    *named("moving", "report export_chat"),
    *named("personas", "edit default delete books picture"),
    *named("presets", "detail prompt change_prompt duplicate delete export script export_script"),
    *named("reading", "message start chat branches lore release settings shelve delete"),
    *named("usage", "chat export_chat preview next_cost compare start_comparison pick inspect probe"),
}

ADMINISTRATORS = named("accounts", "members member reset_link remove withdraw") | {"preferences:site"}

# Routes of Django's admin that lead nowhere.
NOBODY = {"admin/r/<path:rest>", "admin:view_on_site", "admin/(?P<url>.*)$"}

SOCKETS = {"ws/chats/<int:chat_id>/"}
