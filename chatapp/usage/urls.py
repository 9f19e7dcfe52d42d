from django.urls import path

from chatapp.usage.views import comparison, inspector, probe, spending

app_name = "usage"
urlpatterns = [
    path("", spending.overview, name="overview"),
    path("log/", spending.log, name="log"),
    path("export.csv", spending.export, name="export"),
    path("chats/<int:chat_id>/", spending.chat_usage, name="chat"),
    path("chats/<int:chat_id>/export.csv", spending.export, name="export_chat"),
    path("chats/<int:chat_id>/next/", inspector.preview, name="preview"),
    path("chats/<int:chat_id>/next-cost/", inspector.next_cost, name="next_cost"),
    path("chats/<int:chat_id>/compare/", comparison.compare, name="compare"),
    path("chats/<int:chat_id>/compare/start/", comparison.start, name="start_comparison"),
    path("chats/<int:chat_id>/compare/pick/", comparison.pick, name="pick"),
    path("replies/<int:message_id>/", inspector.inspect, name="inspect"),
    path("connections/<int:connection_id>/probe/", probe.probe, name="probe"),
]
