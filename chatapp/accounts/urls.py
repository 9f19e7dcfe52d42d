from django.contrib.auth.views import LogoutView
from django.urls import path

from chatapp.accounts import entering

app_name = "accounts"
urlpatterns = [
    path("welcome/", entering.welcome, name="first_run"),
    path("sign-in/", entering.SignIn.as_view(), name="sign_in"),
    path("sign-out/", LogoutView.as_view(), name="sign_out"),
]
