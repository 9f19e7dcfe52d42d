from django.urls import path

from chatapp.jobs import views

app_name = "jobs"
urlpatterns = [path("<int:job_id>/", views.progress, name="progress")]
