from django.contrib.auth.views import LogoutView
from django.urls import path

from chatapp.accounts import entering, members, own_account

app_name = "accounts"
urlpatterns = [
    path("welcome/", entering.welcome, name="first_run"),
    path("sign-in/", entering.SignIn.as_view(), name="sign_in"),
    path("sign-out/", LogoutView.as_view(), name="sign_out"),
    path("sign-up/", entering.join, name="sign_up"),
    path("join/<slug:token>/", entering.join, name="join"),
    path("reset/<slug:uidb64>/<slug:token>/", entering.ResetPassword.as_view(), name="reset"),
    path("account/", own_account.account, name="account"),
    path("account/delete/", own_account.leave, name="leave"),
    path("members/", members.members, name="members"),
    path("members/<int:user_id>/", members.member, name="member"),
    path("members/<int:user_id>/reset-link/", members.reset_link, name="reset_link"),
    path("members/<int:user_id>/delete/", members.remove, name="remove"),
    path("members/invitations/<int:invitation_id>/withdraw/", members.withdraw, name="withdraw"),
]
